find_package(CLI11 2 REQUIRED)

file(GLOB models CONFIGURE_DEPENDS models/*.cpp)
add_library(catena-workloads OBJECT workloads.cpp ${models})
set_target_properties(catena-workloads PROPERTIES UNITY_BUILD ${CATENA_UNITY_BUILD})
target_include_directories(catena-workloads PUBLIC ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(catena-workloads PUBLIC catena::pretrained CLI11::CLI11)
catena_enable_warnings(catena-workloads)

add_executable(catena-bench main.cpp launches.cpp)
target_include_directories(catena-bench PRIVATE ${PROJECT_SOURCE_DIR}/src)
add_executable(catena-bench-scaling EXCLUDE_FROM_ALL scaling/main.cpp)
foreach(program catena-bench catena-bench-scaling)
  target_link_libraries(${program} PRIVATE catena-workloads)
  catena_enable_warnings(${program})
endforeach()

# The rows only call the library, so optimizing them further would only take time.
add_executable(catena-bench-calls calls/main.cpp)
target_compile_options(catena-bench-calls PRIVATE -O1)
target_link_libraries(catena-bench-calls PRIVATE catena::catena)
catena_enable_warnings(catena-bench-calls)

add_executable(catena-bench-feeding EXCLUDE_FROM_ALL feeding/main.cpp)
target_include_directories(catena-bench-feeding PRIVATE ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(catena-bench-feeding PRIVATE catena::catena)
catena_enable_warnings(catena-bench-feeding)

add_executable(catena-bench-pretrained EXCLUDE_FROM_ALL pretrained/main.cpp)
target_link_libraries(catena-bench-pretrained PRIVATE catena::pretrained)
catena_enable_warnings(catena-bench-pretrained)

add_executable(catena-bench-onnx EXCLUDE_FROM_ALL onnx/main.cpp)
target_link_libraries(catena-bench-onnx PRIVATE catena::catena)
catena_enable_warnings(catena-bench-onnx)

if(TARGET catena::distributed)
  add_executable(catena-bench-ranks EXCLUDE_FROM_ALL ranks/main.cpp)
  target_include_directories(catena-bench-ranks PRIVATE ${PROJECT_SOURCE_DIR}/examples)
  target_link_libraries(catena-bench-ranks PRIVATE catena::distributed)
  catena_enable_warnings(catena-bench-ranks)
endif()

add_subdirectory(kernels)
