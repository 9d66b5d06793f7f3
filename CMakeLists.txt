cmake_minimum_required(VERSION 3.25)
project(blackstart VERSION 0.3.0 LANGUAGES CXX)

option(BLACKSTART_TESTS "Build the test suites" ON)
option(BLACKSTART_SANITIZE "Build with ASan and UBSan" OFF)
option(BLACKSTART_PRECOMPILE "Parse the commonest headers once; for clang with no optimisation" OFF)
option(CMAKE_UNITY_BUILD "Compile each folder as one file, as CI does" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -D_FORTIFY_SOURCE=2 -fstack-protector-strong")
add_compile_options(-Wall -Wextra -Werror)
set(quick_to_compile -O0 -U_FORTIFY_SOURCE)  # for test code

include(contrib/packaging/libraries.cmake)

# Apart from the global options, so that the static pause program can do without.
add_library(sanitizers INTERFACE)
if(BLACKSTART_SANITIZE)
    target_compile_options(sanitizers INTERFACE -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_link_options(sanitizers INTERFACE -fsanitize=address,undefined)
endif()

if(BLACKSTART_PRECOMPILE)
    file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
    add_library(precompiled OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
    target_link_libraries(precompiled PRIVATE fmt::fmt sanitizers)
    target_precompile_headers(precompiled PRIVATE <algorithm> <chrono> <filesystem> <functional> <map> <random> <set>
                              <variant> <fmt/format.h> <nlohmann/json.hpp> <tl/expected.hpp>)
endif()

# Gives a target an include root that holds its own folder alone, so that including a folder which it does not
# link fails to compile.
function(expose_folder target)
    file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
    set(root ${PROJECT_BINARY_DIR}/include/${target})
    cmake_path(GET folder PARENT_PATH parent)
    file(MAKE_DIRECTORY ${root}/${parent})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${folder} SYMBOLIC)
    target_include_directories(${target} PUBLIC ${root})
    if(BLACKSTART_PRECOMPILE)
        target_precompile_headers(${target} REUSE_FROM precompiled)
    endif()
endfunction()

# folder_library(NAME LIBRARY...): this folder's sources, which may use those libraries.
function(folder_library target)
    file(GLOB sources CONFIGURE_DEPENDS *.cpp)
    add_library(${target} STATIC ${sources})
    target_link_libraries(${target} PUBLIC ${ARGN} sanitizers)
    expose_folder(${target})
endfunction()

# folder_helper(NAME LIBRARY...): the same, for a helper. It may use the kit, and the table of units may name it.
add_library(helpers INTERFACE)
function(folder_helper target)
    folder_library(${target} kit ${ARGN})
    target_link_libraries(helpers INTERFACE ${target})
endfunction()

# folder_suite(NAME LIBRARY...): this folder's sources as the doctest program build/tests/NAME_test.
function(folder_suite name)
    file(GLOB sources CONFIGURE_DEPENDS *.cpp)
    add_executable(${name}_test ${sources})
    target_link_libraries(${name}_test PRIVATE ${ARGN} test_support)
    set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    target_compile_options(${name}_test PRIVATE ${quick_to_compile})
    expose_folder(${name}_test)
    add_test(NAME ${name} COMMAND ${name}_test)
    set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

# Each folder with a CMakeLists.txt is one target.
set(trees supervisor/ certs/ proxy/ units/)
if(BLACKSTART_TESTS)
    enable_testing()
    list(APPEND trees tests/unit/ tests/simulation/ tests/fuzz/)
    if(NOT BLACKSTART_SANITIZE)
        list(APPEND trees tests/bench/)
    endif()
endif()
list(TRANSFORM trees APPEND CMakeLists.txt)
file(GLOB_RECURSE lists CONFIGURE_DEPENDS ${trees})
foreach(list ${lists})
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
endforeach()
add_subdirectory(contrib/packaging)

# Every node keeps the program in memory, and waits on none of this code.
foreach(cold addons alone balancer bolt check containerd cri etcd_client etcd_upkeep health helm host images ingress
        installer kit kube metrics network packaged policy repair reset s3 settings tools top version_guard
        versions volumes)
    target_compile_options(${cold} PRIVATE $<$<CONFIG:Release>:-Os>)
endforeach()
