#include "tests/workloads/compiled.hpp"

using namespace tpusim;
using namespace tpusim::test;

namespace {

Json topology_summary(const std::string& text, const std::string& flags = "") {
    const Scratch scratch;
    return compile_summary("h200", scratch.write("net.csv", text), flags);
}

std::string topology_error(const std::string& text) {
    const Scratch scratch;
    return compile_error("h200", scratch.write("net.csv", text));
}

}  // namespace

TEST_CASE("topology: the GEMM form reads alike however it was saved") {
    for (const char* text : {
             "Layer,M,N,K,\nfirst,8,16,32,\nsecond,1,4,2,\n",
             "\xEF\xBB\xBFLayer,\u00a0M,\u00a0N,\u00a0K,\r\nfirst,8,16,32,\r\nsecond,1,4,2,",
             "Layer, M, N, K\n\nA small network,\n,,,,\nfirst  ,8 ,16 ,32\nsecond,\t1,\t4,\t2\n\n",
             "layer;m;n;k\nfirst;8;16;32\nsecond;1;4;2\n",
             "Layer,K,M,N,\nfirst,32,8,16,\nsecond,2,1,4,\n",
             "K,N,M,Layer\n32,16,8,first\nK,N,M,Layer\n2,4,1,second\n",
             "first,8,16,32,\nsecond,1,4,2,\n",
         }) {
        INFO(std::string(text));
        const Json summary = topology_summary(text);
        CHECK(summary["macs"].integer() == 8 * 16 * 32 + 8);
        CHECK(summary["calls"].at(0)["name"].text() == "first");
        CHECK(summary["calls"].at(0)["dims"]["k"].integer() == 32);
    }
}

TEST_CASE("topology: a convolution's output rounds down, and a note says where") {
    const Json summary = topology_summary(
        "Layer name, H, W, R, S, Channels, Num Filter, Strides,,,Eh\n"
        "even,9,9,3,3,2,4,2,,,4\n"
        "odd,10,10,3,3,2,4,2,,,5\n");
    CHECK(summary["macs"].integer() == 2 * (4 * 4 * 9 * 2 * 4));
    CHECK(contains(notes_of(summary), "one more step, in odd"));
}

TEST_CASE("topology: a convolution's columns go by their headings") {
    const Json call = topology_summary(
                          "Strides,Num Filter,Channels,Filter Width,Filter Height,IFMAP "
                          "Width,IFMAP Height,Layer name\n"
                          "1,4,2,1,3,5,9,stem\n")["calls"]
                          .at(0);
    CHECK(call["name"].text() == "stem");
    CHECK(call["dims"]["filters"].integer() == 4);
    CHECK(call["dims"]["h"].integer() == 9);
}

TEST_CASE("topology: a layer with no sound number is refused, not taken for a header") {
    CHECK(
        contains(topology_error("Layer,M,N,K\na,#REF!,#REF!,#REF!\nb,1,2,3\n"), "net.csv:2: m is"));
    CHECK(contains(topology_error("Layer,M,N,K\na,-1,-1,-1\nb,1,2,3\n"), "net.csv:2: m is -1"));
    CHECK(contains(topology_error("Layer,M,N,K\na,1,2,3\nb,n/a,n/a,n/a\n"), "net.csv:3: m is"));
}

TEST_CASE("topology: a GEMM in the convolution form is that GEMM") {
    const Json summary = topology_summary("name,H,W,R,S,C,F,stride,\nfc,40,64,1,64,1,24,1,\n");
    const Json& gemm = summary["gemms"].at(0);
    CHECK(gemm["m"].integer() == 40);
    CHECK(gemm["n"].integer() == 24);
    CHECK(gemm["k"].integer() == 64);
    CHECK(notes_of(summary).find("im2col") == std::string::npos);
}

TEST_CASE("topology: depthwise names, batch sizes, sparsity and repeated names") {
    CHECK(
        topology_summary("name,H,W,R,S,C,F,stride,\nconv_DP,6,6,3,3,5,2,1,\n")["macs"].integer() ==
        5 * (4 * 4 * 9 * 2));
    const std::string batched = "name,H,W,R,S,C,F,stride,Batch Size,\nc,4,4,1,1,8,8,1,3,\n";
    CHECK(topology_summary(batched)["macs"].integer() == 3 * 16 * 64);
    CHECK(topology_summary(batched, "--dim batch=2")["macs"].integer() == 6 * 16 * 64);

    const Json sparse = topology_summary("name,M,N,K,Sparsity,\ng,2,2,8,2:4,\ng,2,2,8,1:1,\n");
    CHECK(sparse["macs"].integer() == 64);
    CHECK(sparse["calls"].at(1)["name"].text() == "g.2");
    CHECK(contains(notes_of(sparse),
                   "sparsity is not modelled, so these layers run dense: g (2:4)\""));
}

TEST_CASE("topology: a bad row is refused by its line") {
    CHECK(contains(topology_error("Layer,M,N,K,\na,1,2,3,\nb,4,5,\n"), "net.csv:3: k is missing"));
    CHECK(contains(topology_error("Layer,M,N,K,\na,1,0,3,\n"), "net.csv:2: n is 0"));
    CHECK(contains(topology_error("Layer,M,N,K,\na,1,2,3,\nb,M,N,64,\n"), "net.csv:3: m is 'M'"));
    CHECK(
        contains(topology_error("Layer,M,N,K,\na,1,024,8,8,\n"), "net.csv:2: column 5 holds '8'"));
    CHECK(
        contains(topology_error("n,H,W,R,S,C,F,s,\na,2,2,3,3,1,1,1,\n"), "net.csv:2: the filter"));
    CHECK(contains(topology_error("Layer,M,N,K,\n"), "found no layer"));
}

TEST_CASE("topology: SCALE-Sim's own files give their MAC totals" * needs_shared()) {
    const std::vector<std::pair<std::string, Count>> totals = {
        {"gemm_gpt2", 20'686'307'328},    {"gemm_vit_s", 275'165'184},
        {"gemm_ncf", 655'097'856},        {"gemm_sparse", 320},
        {"conv_resnet18", 1'438'384'832}, {"conv_resnet50", 3'409'810'112},
        {"conv_alexnet", 801'320'064},    {"conv_gpt2", 20'686'307'328},
        {"conv_ncf", 11'042'704}};
    for (const auto& total : totals) {
        CAPTURE(total.first);
        const std::string path = shared_path("topologies/" + total.first + ".csv");
        CHECK(compile_summary("h200", path)["macs"].integer() == total.second);
    }
}

TEST_CASE("topology: a heading that is known keeps its column, whatever the others say") {
    const auto first_dims = [](const std::string& text) {
        return topology_summary(text)["calls"].at(0)["dims"].compact();
    };
    const std::string gemm = first_dims("Layer,M,N,K\na,10,30,20\n");
    for (const char* text :
         {"Layer,M (rows),K (depth),N (cols)\na,10,20,30\n", "Layer,Rows,K,N\na,10,20,30\n",
          "M,N,K\n10,30,20\n", "Layer,B,M,N,K\na,2,5,30,20\n", "a,10,30,20,#remark\n"}) {
        INFO(std::string(text));
        CHECK(first_dims(text) == gemm);
    }
    CHECK(first_dims("Layer,IFMAP Height,IFMAP Width,Channels,Filter Height,Filter Width,Num "
                     "Filters,Stride\n"
                     "c,56,56,16,3,3,64,1\n") == first_dims("c,56,56,3,3,16,64,1\n"));
    CHECK(contains(topology_error("Layer,K,Rows,Columns\na,10,20,30\n"),
                   "net.csv:1: the columns are not in the usual order"));
}

TEST_CASE("topology: a total and a column that is not read are said") {
    const Json summary =
        topology_summary("Layer,M,N,K,Groups\na,1,2,3,4\nb,1,2,3,4\nTotal,2,4,6,8\n");
    CHECK(summary["macs"].integer() == 12);
    CHECK(contains(notes_of(summary), "line 4 is a total"));
    CHECK(contains(notes_of(summary), "columns are not read: Groups"));
}
