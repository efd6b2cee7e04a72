find_package(CLI11 2 REQUIRED)

add_executable(train_mnist train_mnist.cpp)
target_link_libraries(train_mnist PRIVATE catena::catena CLI11::CLI11)
catena_enable_warnings(train_mnist)
