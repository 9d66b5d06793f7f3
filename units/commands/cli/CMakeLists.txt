file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(blackstart ${sources})
target_link_libraries(blackstart PRIVATE
    runtime control host proxy settings check components containerd repair reset installer tools version_guard)
expose_folder(blackstart)
add_custom_command(TARGET blackstart POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink blackstart $<TARGET_FILE_DIR:blackstart>/supervisorctl)
