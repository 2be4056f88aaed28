# find_package(faultpad) gives faultpad::faultpad, the shared library, and faultpad::static.
# For tests, it gives faultpad::test and faultpad_discover_tests().
# Every path is relative to this file, so the installed folder may be moved.

get_filename_component(faultpad_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT TARGET faultpad::faultpad)
    add_library(faultpad::faultpad SHARED IMPORTED)
    set_target_properties(faultpad::faultpad PROPERTIES
        IMPORTED_LOCATION "${faultpad_PREFIX}/lib/libfaultpad.so.@VERSION@"
        IMPORTED_SONAME "libfaultpad.so.@MAJOR@")

    add_library(faultpad::static STATIC IMPORTED)
    set_target_properties(faultpad::static PROPERTIES
        IMPORTED_LOCATION "${faultpad_PREFIX}/lib/libfaultpad.a")

    set_target_properties(faultpad::faultpad faultpad::static PROPERTIES
        INTERFACE_INCLUDE_DIRECTORIES "${faultpad_PREFIX}/include"
        INTERFACE_LINK_LIBRARIES "-pthread")
endif()

if(NOT TARGET faultpad::test AND EXISTS "${faultpad_PREFIX}/lib/libfaultpad-test.a")
    add_library(faultpad::test STATIC IMPORTED)
    set_target_properties(faultpad::test PROPERTIES
        IMPORTED_LOCATION "${faultpad_PREFIX}/lib/libfaultpad-test.a"
        INTERFACE_INCLUDE_DIRECTORIES "${faultpad_PREFIX}/include"
        INTERFACE_LINK_LIBRARIES "-pthread;${CMAKE_DL_LIBS}")
endif()

# faultpad_discover_tests(TARGET [PREFIX TEXT] [WORKING_DIRECTORY FOLDER] [EXTRA_ARGS OPTION...])
# Makes each test of the program a ctest test. They are listed when ctest starts. Needs CMake 3.17.
function(faultpad_discover_tests target)
    cmake_parse_arguments(PARSE_ARGV 1 given "" "PREFIX;WORKING_DIRECTORY" "EXTRA_ARGS")
    if(given_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "faultpad_discover_tests does not know ${given_UNPARSED_ARGUMENTS}")
    endif()
    get_filename_component(folder "${given_WORKING_DIRECTORY}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")
    set(arguments "")
    foreach(argument IN ITEMS "${target}" "$<TARGET_FILE:${target}>" "${given_PREFIX}" "${folder}" LISTS given_EXTRA_ARGS)
        string(APPEND arguments " [==[${argument}]==]")
    endforeach()
    set(stem "${CMAKE_CURRENT_BINARY_DIR}/${target}-faultpad")
    file(GENERATE OUTPUT "${stem}-$<CONFIG>.cmake" CONTENT
        "include([==[${CMAKE_CURRENT_FUNCTION_LIST_DIR}/faultpad-list-tests.cmake]==])\nfaultpad_add_tests(${arguments})\n")
    # A generator with several configurations learns the one to test from ctest's -C.
    get_property(has_several GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
    set(configuration "${CMAKE_BUILD_TYPE}")
    if(has_several)
        set(configuration "\${CTEST_CONFIGURATION_TYPE}")
    endif()
    file(WRITE "${stem}.cmake" "include(\"${stem}-${configuration}.cmake\")\n")
    set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${stem}.cmake")
endfunction()
