# ctest reads this file, for each program that was given to faultpad_discover_tests().

function(faultpad_add_tests target program prefix folder)
    execute_process(COMMAND "${program}" --list WORKING_DIRECTORY "${folder}"
        OUTPUT_VARIABLE listing ERROR_QUIET RESULT_VARIABLE status)
    if(NOT status EQUAL 0)
        # This test fails and says why, so a program that cannot list its tests does not pass.
        add_test("${prefix}${target}" "${program}" --list)
        return()
    endif()
    # An id may hold the characters that divide a CMake list, but no control character.
    string(ASCII 1 semicolon)
    string(ASCII 2 opening)
    string(ASCII 3 closing)
    string(REPLACE ";" "${semicolon}" listing "${listing}")
    string(REPLACE "[" "${opening}" listing "${listing}")
    string(REPLACE "]" "${closing}" listing "${listing}")
    string(REGEX MATCHALL "[^\n]+" lines "${listing}")
    foreach(line IN LISTS lines)
        string(REGEX REPLACE "\t.*" "" id "${line}")
        string(REPLACE "${semicolon}" ";" id "${id}")
        string(REPLACE "${opening}" "[" id "${id}")
        string(REPLACE "${closing}" "]" id "${id}")
        add_test("${prefix}${id}" "${program}" ${ARGN} -- "${id}")
        set_tests_properties("${prefix}${id}" PROPERTIES WORKING_DIRECTORY "${folder}"
            SKIP_REGULAR_EXPRESSION "\nOBS[|]tally[|]0[|]0[|]0[|]1[|]0\n")
    endforeach()
endfunction()
