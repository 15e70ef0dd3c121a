file(GLOB modules CONFIGURE_DEPENDS test_*.py)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
foreach(module IN LISTS modules)
  cmake_path(GET module STEM name)
  add_test(NAME Python.${name}
    COMMAND "${Python_EXECUTABLE}" -m pytest -q -p no:cacheprovider "${module}")
  set_tests_properties(Python.${name} PROPERTIES
    LABELS python
    TIMEOUT 300
    ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python;SHAPELINE_STORED_TEST=$<TARGET_FILE:stored_test>;SHAPELINE_RUN_SAMPLES=$<TARGET_FILE:run_samples>")
endforeach()
