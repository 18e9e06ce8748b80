"""The page of a sweep."""

from typing import Any

from pages import FOLDER, HOSTILE, PageTest, make_page, number

FRONT = "svg[aria-label=front]"
CHARTS = {"front", "scatter", "errors"}
GEMM = ("gemm", "--dim", "m=16,n=1024,k=1024")


def machines() -> Any:
    """The two names tie, a bandwidth of 0 fails, and the most clusters break the constraint."""
    return make_page(
        "sweep", "sweep", "-c", "h200", *GEMM, "--tile", "16x64x64", "--simulate", "2",
        "--vary", "gmem.bandwidth=0,1200,4800GB/s", "--vary", "crossbar.clusters=8,16,132",
        "--vary", "name=one,two", "--derive", "per_area=1e9/time_ns/area_mm2",
        "--constraint", "crossbar.clusters<100")


class SweepPage(PageTest):
    def points(self, within: str, noun: str = "point") -> list[int]:
        return [int(row[noun]) for row in self.rows(within)]

    def test_it_is_readable(self) -> None:
        machines()
        self.check_page("sweep", CHARTS)

    def test_the_front_has_the_ties_and_no_failed_or_barred_point(self) -> None:
        report = machines()
        self.open("sweep")
        self.browser.choose("Across", "area_mm2")
        self.browser.choose("Up", "time_ns")
        allowed = {point["point"]: (point["analytic"]["area_mm2"], point["analytic"]["time_ns"])
                   for point in report["points"] if point["meets_constraints"]}
        front = [index for index, (x, y) in allowed.items()
                 if not any(a <= x and b <= y and (a, b) != (x, y) for a, b in allowed.values())]
        self.assertEqual((len(allowed), len(front) % 2), (8, 0))
        self.assertEqual(sorted(self.points("On the front")), front)
        self.assertEqual(len(self.rows("Failed")), 6)

    def test_a_point_whose_simulation_failed_is_off_the_front(self) -> None:
        make_page("limit", "sweep", "-c", "kohakutpu", "gemm", "--dim", "m=32,n=32,k=64",
                  "--vary", "gmem.latency=8,16cycles", "--simulate", "1", "--max-cycles", "10")
        self.open("limit")
        self.assertEqual((self.points("Failed"), self.points("On the front")), ([0], [1]))

    def test_holding_colouring_and_sorting(self) -> None:
        machines()
        browser = self.browser
        self.open("sweep")
        self.assertEqual(browser.texts('select[aria-label="gmem.bandwidth"] option'),
                         ["any", "0GB/s", "1200GB/s", "4800GB/s"])
        browser.choose("gmem.bandwidth", "4800GB/s")
        self.assertEqual({row["gmem.bandwidth"] for row in self.rows("All points")}, {"4800GB/s"})
        self.assertLessEqual(set(self.points("On the front")), set(range(12, 18)))

        browser.choose("Colour by", "crossbar.clusters")
        key = browser.value("""Object.fromEntries([...document.querySelectorAll(".legend > span")]
            .map(n => [n.textContent, getComputedStyle(n.firstChild).backgroundColor]))""")
        self.assertNotEqual(key["8"], key["16"])
        dots = browser.value(f"""[...document.querySelectorAll("{FRONT} circle")]
            .map(n => [tipTexts.get(n)(), getComputedStyle(n).fill])""")
        for clusters in ("8", "16"):
            self.assertEqual({fill for tip, fill in dots
                              if f"clusters={clusters}\n" in tip and fill != "none"},
                             {key[clusters]})

        for expected in ([132, 132, 16, 16, 8, 8], [8, 8, 16, 16, 132, 132]):
            browser.focus('[aria-label="All points"] th button', "crossbar.clusters")
            browser.press("Enter")
            self.assertEqual([number(row["crossbar.clusters"]) for row in self.rows("All points")],
                             expected)

    def test_a_points_commands_give_its_figures(self) -> None:
        report = machines()
        self.open("sweep")
        best = report["points"][report["best"]]
        self.assertEqual(self.run_copied("Simulate it")["simulated"]["cycles"],
                         best["simulated"]["cycles"])
        self.browser.focus(FRONT)
        self.browser.press("Home", "Enter")
        index = int(number(self.browser.text("h3", "Point ")))
        self.assertNotEqual(index, report["best"])
        self.assertEqual(self.run_copied("Predict it")["analytic"]["cycles"],
                         report["points"][index]["analytic"]["cycles"])

    def test_a_program_that_was_compiled_once_for_a_users_machine(self) -> None:
        (FOLDER / f"{HOSTILE}.yaml").write_text("extends: kohakutpu\n")
        report = make_page(
            "once", "sweep", "-c", f"{HOSTILE}.yaml", "gemm", "--dim", "n=128,k=128",
            "--set", f"name={HOSTILE}", "--compile-once", "--simulate", "0",
            "--vary", "dim.m=64,128", "--vary", "gmem.latency=8,2000cycles")
        self.open("once")
        self.browser.click('[aria-label="All points"] td button', "3")
        again = self.run_copied("Predict it")
        self.assertEqual((again["machine"], again["analytic"]["cycles"]),
                         (HOSTILE, report["points"][3]["analytic"]["cycles"]))
        self.assertEqual(self.run_copied("Command"), report)

    def test_machines_scored_over_several_workloads(self) -> None:
        report = make_page(
            "designs", "sweep", "-c", "h200", "gemm", "--dim", "n=512,k=512", "--simulate", "0",
            "--vary", "crossbar.clusters=8,16,32", "--vary", "dim.m=16,512", "--together", "dim.m")
        self.check_page("designs", {"front"})
        self.assertEqual(self.points("All designs", "design")[0], report["best"])
        point = report["points"][report["designs"][report["best"]]["points"][1]]
        self.assertEqual(self.run_copied("Predict 512")["analytic"]["cycles"],
                         point["analytic"]["cycles"])
