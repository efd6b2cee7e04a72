include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/catena)
get_target_property(CATENA_LIBRARY_TYPE catena TYPE)
configure_package_config_file(cmake/catena-config.cmake.in catena-config.cmake INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(catena-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/catena-config.cmake ${PROJECT_BINARY_DIR}/catena-config-version.cmake
              cmake/FindLibZip.cmake cmake/FindUtf8proc.cmake DESTINATION ${package_dir})
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

# Installs a library for CMake and for pkg-config. A static one leaves its private dependencies to the final link.
function(catena_install_library pc_name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "REQUIRES;STATIC_REQUIRES;STATIC_LIBRARIES")
  install(TARGETS ${pc_name} EXPORT ${pc_name}-targets)
  install(EXPORT ${pc_name}-targets NAMESPACE catena:: DESTINATION ${package_dir})

  if(CATENA_LIBRARY_TYPE STREQUAL "STATIC_LIBRARY")
    list(APPEND arg_REQUIRES ${arg_STATIC_REQUIRES})
    list(JOIN arg_STATIC_LIBRARIES " " pc_libraries)
  endif()
  list(JOIN arg_REQUIRES " " pc_requires)
  # Paths that start from the file itself hold under any prefix.
  set(pc_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
  file(RELATIVE_PATH pc_prefix ${pc_dir} ${CMAKE_INSTALL_PREFIX})
  file(RELATIVE_PATH pc_includes ${pc_dir} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/catena.pc.in ${pc_name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${pc_name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

catena_install_library(catena STATIC_REQUIRES libhwy fmt zlib libzip libjpeg libpng libutf8proc
                              STATIC_LIBRARIES -pthread -ldl)
if(TARGET catena-pretrained)
  catena_install_library(catena-pretrained REQUIRES catena)
endif()
if(TARGET catena-distributed)
  catena_install_library(catena-distributed REQUIRES catena STATIC_LIBRARIES ${MPI_CXX_LIBRARIES})
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The Catena project")
  set(CPACK_DEBIAN_PACKAGE_NAME libcatena-dev)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libhwy-dev, libfmt-dev, zlib1g-dev, libzip-dev, libjpeg-dev, libpng-dev, libutf8proc-dev")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libopenmpi-dev, openmpi-bin, libhdf5-dev, libdnnl-dev, libclblast-dev, libopenblas0")
  include(CPack)
endif()
