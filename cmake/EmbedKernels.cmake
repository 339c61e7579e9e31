# A script that writes OUTPUT, a C++ file with the text of each .cl file in FOLDER.
file(GLOB kernels ${FOLDER}/*.cl)
set(entries "")
foreach(kernel ${kernels})
  cmake_path(GET kernel FILENAME name)
  file(READ ${kernel} text)
  string(APPEND entries "      {\"${name}\", R\"opencl(${text})opencl\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"backends/opencl/sources.hpp\"

std::span<const ulna::opencl::SourceFile> ulna::opencl::source_files() {
  static constexpr SourceFile kFiles[] = {
${entries}  };
  return kFiles;
}
")
