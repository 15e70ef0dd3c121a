shapeline_test_objects(sample_files SOURCES sample_files.cc
  LIBRARIES PkgConfig::shapeline_sndfile PkgConfig::shapeline_images PkgConfig::shapeline_zip)

find_package(nlohmann_json REQUIRED CONFIG)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/sample_files.cc$")
shapeline_data_test(io ${sources})
target_link_libraries(io_test PRIVATE sample_files PkgConfig::shapeline_compression
  nlohmann_json::nlohmann_json)
