"""The pages that hold the prediction against a reference: compare's and calibrate's."""

from pages import DATA, PageTest, make_page, number

MACHINE = ("-c", str(DATA / "rtl/machines/1c1v.yaml"))
PROGRAMS = DATA / "rtl/programs/1c1v"
CHARTS = {"scatter", "errors"}


class FitPages(PageTest):
    def test_a_suite_sorts_its_programs(self) -> None:
        make_page("suite", "compare", *MACHINE, str(PROGRAMS))
        self.check_page("suite", CHARTS)
        self.browser.click("[aria-label=Programs] th button", "simulated")
        cycles = [number(row["simulated (cycles)"]) for row in self.rows("Programs")]
        self.assertEqual(cycles, sorted(cycles, reverse=True))

    def test_a_calibration_says_whether_the_fit_helped(self) -> None:
        wrong = ("calibrate", "-c", "h200", "--set", "cost.gmem_bandwidth=50GB/s", "--probes", "4",
                 "--kernels", "0", "--fit", "cost.gmem_bandwidth")
        report = make_page("calibration", *wrong)
        self.check_page("calibration", CHARTS)
        before, after = (report["held_out"][when]["mean_pct"] for when in ("before", "after"))
        self.assertRegex(self.browser.text(".verdict"),
                         f"^The fit helped. .* did not see.* from {before:.1f}% to {after:.1f}%")

        make_page("unchecked", *wrong, "--hold-out", "0")
        self.open("unchecked")
        self.assertIn("is not known", self.browser.text(".verdict"))

        make_page("needless", "calibrate", *MACHINE, *map(str, sorted(PROGRAMS.glob("*.json"))))
        self.open("needless")
        self.assertRegex(self.browser.text(".verdict"),
                         "^The fit (did not help|changed nothing|made little difference)")
