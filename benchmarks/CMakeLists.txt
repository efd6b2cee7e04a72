find_package(CLI11 2 REQUIRED)

add_executable(catena-bench main.cpp workloads.cpp)
target_include_directories(catena-bench PRIVATE ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(catena-bench PRIVATE catena::catena CLI11::CLI11)
catena_enable_warnings(catena-bench)
