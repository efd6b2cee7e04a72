find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(hwy REQUIRED)
find_package(ZLIB REQUIRED)
include(GoogleTest)

file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
list(FILTER sources EXCLUDE REGEX "/tests/(cuda_emulator|fuzz)/")
if(NOT TARGET catena-example-gpt2)
  list(FILTER sources EXCLUDE REGEX "/tests/examples/")
endif()
add_executable(catena-tests ${sources})
target_include_directories(catena-tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_include_directories(catena-tests SYSTEM PRIVATE ${CATENA_PROTOZERO_DIR})
target_link_libraries(catena-tests PRIVATE catena::catena GTest::gtest GTest::gmock rapidcheck hwy::hwy ZLIB::ZLIB
                                           $<TARGET_NAME_IF_EXISTS:catena-example-gpt2>)
target_compile_definitions(catena-tests PRIVATE ${CATENA_DEVICE_DEFINITIONS} CATENA_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
# The time goes into compiling the tests, not into running their own code.
target_compile_options(catena-tests PRIVATE -O0)
target_precompile_headers(catena-tests PRIVATE support/support.hpp)
catena_enable_warnings(catena-tests)
gtest_discover_tests(catena-tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST TEST_FILTER -SupportTable.*:Nvrtc.*:Peers/*
                     PROPERTIES TIMEOUT 300)

# The tests that suit any device run in few processes, because a device takes long to start. The costs put them first.
function(catena_test_device name device)
  add_test(NAME Devices.${name} COMMAND catena-tests --gtest_brief=1 --device ${device} ${ARGN})
  set_tests_properties(Devices.${name} PROPERTIES LABELS devices SKIP_RETURN_CODE 77 TIMEOUT 1800 COST 100)
endfunction()
catena_test_device(peers native:1 --gtest_filter=Peers/*)
catena_test_device(opencl.peers opencl:0 --gtest_filter=Peers/*)
catena_test_device(opencl.table opencl:0 --gtest_filter=Table/*)
catena_test_device(opencl.others opencl:0 --gtest_filter=Kernels.*:Move.*:Clone.*:OnDevice*)
catena_test_device(intel64 intel64)
catena_test_device(cuda cuda:0)
catena_test_device(nvrtc cpu --gtest_filter=Nvrtc.*)
set_property(TEST Devices.nvrtc PROPERTY SKIP_REGULAR_EXPRESSION "\\[  SKIPPED \\]")

if(CATENA_WITH_CUDNN)
  add_subdirectory(cuda_emulator)
  catena_test_device(emulated_cuda cuda:0
    --gtest_filter=OnDevice*:Kernels.*Matmul:Kernels.Convolution:Table/*Gradients/*convolution*:SupportTable.*-*Converts*:*Second*)
  catena_test_device(emulated_cuda.without_pools cuda:0 --gtest_filter=OnDevice.TooLarge*:OnDevice.TheSource*)
  set_property(TEST Devices.emulated_cuda Devices.emulated_cuda.without_pools PROPERTY ENVIRONMENT_MODIFICATION
               LD_LIBRARY_PATH=path_list_prepend:${CMAKE_CURRENT_BINARY_DIR}/cuda_emulator RC_PARAMS=set:seed=1\ max_success=40)
  set_property(TEST Devices.emulated_cuda.without_pools PROPERTY ENVIRONMENT CUDA_EMULATOR_NO_POOLS=1)
endif()

if(CATENA_BUILD_PROGRAMS)
  foreach(program train_mnist resume examples catena bench package devices opencl)
    add_test(NAME Programs.${program} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/programs/${program}.sh ${PROJECT_BINARY_DIR})
    set_tests_properties(Programs.${program} PROPERTIES LABELS programs SKIP_RETURN_CODE 77 TIMEOUT 900 COST 50)
  endforeach()
endif()
