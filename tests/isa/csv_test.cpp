#include "isa/io/csv.hpp"

#include "isa/base/error.hpp"
#include "tests/support/cli.hpp"

using namespace tpusim;

TEST_CASE("csv: a table reads alike however it was saved") {
    for (const char* text : {
             "name,time_us\na b,2.5\n",
             "\xEF\xBB\xBFName, Time us\r\n\r\n\"a b\", 2.5,,\r\n,,\r\n",
             "Times, measured in May\nNAME;TIME_US\na b;2,5",
             "name\ttime-us\na\u00a0b\t2,5\n",
             "name,\ttime_us,\na b,\t2.5,\n",
             "name,time_us\na b,\"2,5\"\n",
         }) {
        INFO(std::string(text));
        Csv csv = Csv::parse(text, "t.csv");
        const CsvRow header = csv.take_header({"name", "time_us"});
        REQUIRE(csv.rows().size() == 1);
        CHECK(csv.rows()[0].cell(header.find("name").value_or(9)) == "a b");
        CHECK(csv.real(csv.rows()[0], header.find("time_us").value_or(9), "time") == 2.5);
    }
}

TEST_CASE("csv: quotes hold separators, quotes and line ends") {
    const Csv csv = Csv::parse("\"a,\"\"b\"\"\nc\",1\nd,2\n", "t.csv");
    CHECK(csv.rows()[0].cell(0) == "a,\"b\"\nc");
    CHECK(csv.place(csv.rows()[1]) == "t.csv:3");
    CHECK_THROWS_WITH_AS(Csv::parse("a,1\n\"b,2\n", "t.csv"), doctest::Contains("t.csv:2: a quote"),
                         InputError);
}

TEST_CASE("csv: a number that could be read in two ways is refused") {
    const auto last = [](const char* text) {
        const Csv csv = Csv::parse(text, "t.csv");
        return csv.real(csv.rows().back(), 1, "time");
    };
    CHECK(last("a,2.468") == 2.468);
    CHECK(last("a;0,5\nb;2,468") == 2.468);
    CHECK_THROWS_WITH_AS(
        last("a;1\nb;2,468"),
        doctest::Contains("t.csv:2: time is '2,468', which could be 2468 or 2.468"), InputError);
    CHECK_THROWS_AS(last("a,\"1,024\""), InputError);
    CHECK_THROWS_AS(last("a;0,5\nb;1.024"), InputError);
    CHECK_THROWS_AS(last("a;1.024,5"), InputError);

    const Csv csv = Csv::parse("a,64.0,1.000,2.5", "t.csv");
    CHECK(csv.integer(csv.rows()[0], 1, "m") == 64);
    for (const std::size_t column : {0, 2, 3, 4}) {
        CHECK_THROWS_AS((void)csv.integer(csv.rows()[0], column, "m"), InputError);
    }
}

TEST_CASE("csv: a missing or repeated column is named") {
    CHECK_THROWS_WITH_AS(Csv::parse("title\nm,n\n1,2\n", "t.csv").take_header({"m", "k"}),
                         doctest::Contains("t.csv:2: the header has no column k"), InputError);
    CHECK_THROWS_WITH_AS(Csv::parse("m,M\n1,2\n", "t.csv").take_header({"m"}),
                         doctest::Contains("two columns are named m"), InputError);
}
