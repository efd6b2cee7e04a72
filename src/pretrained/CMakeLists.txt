find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(catena-pretrained ${sources})
add_library(catena::pretrained ALIAS catena-pretrained)
catena_set_library_properties(catena-pretrained)
set_target_properties(catena-pretrained PROPERTIES EXPORT_NAME pretrained INSTALL_RPATH ${CATENA_ORIGIN})
catena_compile_by_folder(catena-pretrained)
target_include_directories(catena-pretrained PRIVATE ..)
target_link_libraries(catena-pretrained PUBLIC catena::catena
                      PRIVATE fmt::fmt $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
