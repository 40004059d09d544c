# SPDX-License-Identifier: MIT
#
# find_package(perfmark) defines the targets perfmark::perfmark and perfmark::decode.

# The real path, because /lib may be a link to /usr/lib.
get_filename_component(_perfmark_lib "${CMAKE_CURRENT_LIST_DIR}/../.." REALPATH)
get_filename_component(_perfmark_include "${_perfmark_lib}/@LIB_TO_INCLUDE@" ABSOLUTE)

function(_perfmark_import target file)
  if(NOT TARGET ${target})
    add_library(${target} SHARED IMPORTED)
    set_target_properties(${target} PROPERTIES
      IMPORTED_LOCATION "${_perfmark_lib}/${file}"
      IMPORTED_SONAME "${file}"
      INTERFACE_INCLUDE_DIRECTORIES "${_perfmark_include}")
  endif()
endfunction()

_perfmark_import(perfmark::perfmark libperfmark.so.@ABI@)
_perfmark_import(perfmark::decode libperfmark-decode.so.@ABI@)

unset(_perfmark_lib)
unset(_perfmark_include)
