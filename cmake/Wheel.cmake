# What the Python package carries: the library under one plain name, since a wheel holds no links,
# and protobuf-c, which few machines have.
set_target_properties(runhook PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
set_target_properties(runhook_static PROPERTIES EXCLUDE_FROM_ALL ON)
install(FILES $<TARGET_FILE:runhook> DESTINATION runhook RENAME librunhook.so)

get_filename_component(protobuf_c ${PROTOBUF_C_LIBRARY} REALPATH)
if(protobuf_c MATCHES "libprotobuf-c\\.so\\.[0-9]+")
  install(FILES ${protobuf_c} DESTINATION runhook RENAME ${CMAKE_MATCH_0})
  install(FILES /usr/share/doc/libprotobuf-c1/copyright DESTINATION runhook
          RENAME libprotobuf-c.copyright OPTIONAL)
endif()
