# Makes the staged files into what Debian's policy asks of a package.
if(NOT CPACK_GENERATOR STREQUAL DEB)
    return()
endif()
set(usr ${CPACK_TEMPORARY_DIRECTORY}/usr)
set(doc ${usr}/share/doc/blackstart)

# /usr/bin/supervisorctl belongs to the package supervisor. postinst lends the name while that is not installed.
file(REMOVE ${usr}/bin/supervisorctl)
file(MAKE_DIRECTORY ${usr}/lib/blackstart)
file(CREATE_LINK ../../bin/blackstart ${usr}/lib/blackstart/supervisorctl SYMBOLIC)

string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE ${doc}/changelog "\
blackstart (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium

  * Version ${CPACK_PACKAGE_VERSION}. Before an upgrade, read CHANGELOG.md.

 -- ${CPACK_PACKAGE_CONTACT}  ${date}
")
file(REMOVE ${doc}/LICENSE)  # `copyright` points to the system's copy

file(GLOB pages ${usr}/share/man/man8/*)
execute_process(COMMAND gzip -9 --no-name ${pages} ${doc}/changelog COMMAND_ERROR_IS_FATAL ANY)
