# ONNX's messages, generated from the schema in libonnx-dev. With protobuf's lite runtime linked
# statically, a command that reads no ONNX file loads and initialises nothing for them.
set(Protobuf_USE_STATIC_LIBS ON)
find_package(Protobuf REQUIRED)
find_path(ONNX_SCHEMA_DIR onnx.proto PATH_SUFFIXES onnx REQUIRED)

set(proto_dir ${CMAKE_CURRENT_BINARY_DIR}/onnx_proto)
file(MAKE_DIRECTORY ${proto_dir})
add_custom_command(
  OUTPUT ${proto_dir}/onnx.pb.cc ${proto_dir}/onnx.pb.h
  COMMAND protobuf::protoc --cpp_out=lite:${proto_dir} -I${ONNX_SCHEMA_DIR} onnx.proto
  DEPENDS ${ONNX_SCHEMA_DIR}/onnx.proto)
add_library(tpusim_onnx_proto STATIC ${proto_dir}/onnx.pb.cc)
target_include_directories(tpusim_onnx_proto SYSTEM PUBLIC ${proto_dir})
tpusim_static_or_shared(tpusim_protobuf protobuf::libprotobuf-lite protobuf-lite)
target_link_libraries(tpusim_onnx_proto PUBLIC tpusim_protobuf)
# Generated code is left out of warnings and lint.
target_compile_options(tpusim_onnx_proto PRIVATE -w)
set_target_properties(tpusim_onnx_proto PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
