find_package(CLI11 2 REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)

add_executable(catena-tool main.cpp inspect.cpp diff.cpp convert.cpp)
set_target_properties(catena-tool PROPERTIES OUTPUT_NAME catena UNITY_BUILD ON)
# It shows and keeps text and absent entries, which the public functions leave out.
target_include_directories(catena-tool PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(catena-tool PRIVATE CATENA_VERSION="${PROJECT_VERSION}")
target_link_libraries(catena-tool PRIVATE catena::catena CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
catena_enable_warnings(catena-tool)
if(CATENA_INSTALL)
  install(TARGETS catena-tool)
endif()
