find_package(CLI11 2 REQUIRED)

foreach(example train_mnist custom_activation)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE catena::catena CLI11::CLI11)
  catena_enable_warnings(${example})
endforeach()
