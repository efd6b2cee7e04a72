find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)

# Other languages load it at run time, so it is always a shared library.
add_library(catena-c SHARED functions.cpp model.cpp)
add_library(catena::c ALIAS catena-c)
catena_set_library_properties(catena-c)
set_target_properties(catena-c PROPERTIES EXPORT_NAME c INSTALL_RPATH ${CATENA_ORIGIN})
catena_compile_by_folder(catena-c)
target_compile_features(catena-c PRIVATE cxx_std_20)
target_compile_definitions(catena-c PRIVATE CATENA_VERSION="${PROJECT_VERSION}")
target_include_directories(catena-c PRIVATE ..
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_include_directories(catena-c SYSTEM PUBLIC $<BUILD_INTERFACE:${CATENA_DLPACK_DIR}>)
target_link_libraries(catena-c PRIVATE catena::pretrained fmt::fmt $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# With a static Catena inside, it exports only its own functions. It is never unloaded, as its threads go on.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  target_link_options(catena-c PRIVATE LINKER:--exclude-libs,ALL LINKER:--gc-sections LINKER:-z,nodelete)
endif()
