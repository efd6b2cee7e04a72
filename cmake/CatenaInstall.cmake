include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/catena)
get_target_property(CATENA_LIBRARY_TYPE catena TYPE)
configure_package_config_file(cmake/catena-config.cmake.in catena-config.cmake INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(catena-config-version.cmake COMPATIBILITY AnyNewerVersion)

install(TARGETS catena EXPORT catena-targets)
install(DIRECTORY include/catena TYPE INCLUDE)
install(EXPORT catena-targets NAMESPACE catena:: DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/catena-config.cmake ${PROJECT_BINARY_DIR}/catena-config-version.cmake
              cmake/FindLibZip.cmake DESTINATION ${package_dir})
install(FILES LICENSE TYPE DOC)
