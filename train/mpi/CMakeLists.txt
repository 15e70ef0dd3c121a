shapeline_library(mpi mpi_communicator.cc)
target_link_libraries(shapeline_mpi PUBLIC shapeline::train PRIVATE MPI::MPI_CXX)
