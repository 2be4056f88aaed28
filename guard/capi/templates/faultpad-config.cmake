# find_package(faultpad) gives faultpad::faultpad, the shared library, and faultpad::static.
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
