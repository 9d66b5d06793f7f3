file(GLOB sources CONFIGURE_DEPENDS *.cpp)
set(shared_fakes ../unit/units/helpers/membership/fake_etcd.cpp ../unit/units/helpers/membership/fake_network.cpp)
add_executable(simulation_test ${sources} ${shared_fakes})
set_target_properties(simulation_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(simulation_test PRIVATE components membership proxy)
target_include_directories(simulation_test PRIVATE ${PROJECT_SOURCE_DIR})

# The product's libraries are linked as they are. Our certificates and log come first, and so win; and the calls with
# which supervisor/base/files.cpp reaches a disk go to system_calls.cpp.
set(wrapped access close fchmod fsync mkdir open read rename stat unlink write)
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)
target_link_options(simulation_test PRIVATE LINKER:--allow-multiple-definition ${wrapped})

# Unoptimised, sanitized or emulated, a seed takes many times as long.
set(ranges 1-5)
if(CMAKE_BUILD_TYPE STREQUAL Release AND NOT BLACKSTART_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
    set(ranges 1-500 501-1000)
endif()
foreach(range ${ranges})
    string(REPLACE - ";" ends ${range})
    add_test(NAME simulation_${range} COMMAND simulation_test ${ends})
    set_tests_properties(simulation_${range} PROPERTIES TIMEOUT 300)
endforeach()

# CI does not plant the bugs, so it would not otherwise notice a patch that the code has left behind.
file(GLOB bugs CONFIGURE_DEPENDS planted/*.patch)
foreach(bug ${bugs})
    get_filename_component(name ${bug} NAME_WE)
    add_test(NAME simulation_can_plant_${name} COMMAND patch --dry-run --force --strip=1 --input=${bug}
             WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()
