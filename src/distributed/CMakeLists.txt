find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(catena-distributed ${sources})
add_library(catena::distributed ALIAS catena-distributed)
catena_set_library_properties(catena-distributed)
set_target_properties(catena-distributed PROPERTIES EXPORT_NAME distributed INSTALL_RPATH $ORIGIN)
catena_compile_by_folder(catena-distributed)
target_include_directories(catena-distributed PRIVATE ..)
target_link_libraries(catena-distributed PUBLIC catena::catena
                      PRIVATE MPI::MPI_CXX fmt::fmt $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
