find_package(nlohmann_json REQUIRED CONFIG)

shapeline_test(cli SOURCES command_test.cc files_test.cc
               LIBRARIES nlohmann_json::nlohmann_json)
target_compile_definitions(cli_test PRIVATE
  SHAPELINE_COMMAND="$<TARGET_FILE:shapeline_command>")
add_dependencies(cli_test shapeline_command)
