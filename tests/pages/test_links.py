"""The page of a run on linked meshes or chips."""

import json

from pages import FOLDER, SIMULATED, TIMELINE, PageTest, make_page, number, write_llama


class LinkedPage(PageTest):
    def outer_links(self) -> dict[str, str]:
        rows = self.browser.rows("[...document.querySelectorAll('[aria-label=Network] table')][1]")
        return {row["link"]: row["carried"] for row in rows}

    def test_each_mesh_has_a_map_and_its_units_can_be_traced(self) -> None:
        make_page("meshes", "run", "-c", "kohakutpu-4", "gemm", "--dim", "m=32,n=32,k=256",
                  "--shard", "k")
        browser = self.browser
        self.check_run_page("meshes", SIMULATED)
        self.assertEqual(browser.texts(".maps h3"), ["mesh 0", "mesh 1", "mesh 3", "mesh 2"])
        self.assertGreater(number(self.tile("Communication")), 0)
        self.assertIn("interlink 1>0", self.outer_links())
        self.assertLessEqual(set(self.outer_links()), set(browser.texts(f"{TIMELINE} text")))

        unit = "mesh 3 cluster (1,0)"
        self.open("meshes", "#stage=1")
        browser.click("[aria-label=Timeline] th button", "unit")
        browser.click("[aria-label=Timeline] td button", unit)
        self.run_copied("Trace this view", "--trace-format json --json -")
        groups = [event["args"]["name"] for event in
                  json.loads((FOLDER / "trace.pftrace").read_text())["traceEvents"]
                  if event["name"] == "process_name"]
        self.assertEqual([name for name in groups if "cluster" in name], [unit])

    def test_an_exchange_opens_into_its_links_and_instructions(self) -> None:
        report = make_page("exchange", "run", "-c", "h200", "--set", "chips.count=16",
                           "all_reduce", "--dim", "bytes=4194304")["simulated"]
        self.check_run_page("exchange", {"timeline", "network"})
        self.assertEqual(number(self.tile("Communication")), 100)
        links = self.outer_links()
        self.assertLessEqual(set(links), set(self.browser.texts(f"{TIMELINE} text")))
        self.assertEqual(links["node link out"], f"{report['node_link_bytes'] / 1024:g} KiB")
        longest = self.rows("Timeline", "instruction")[0]
        self.assertRegex(longest["instruction"], r"#\d+ wait")
        self.assertLess(number(longest["simulated"]), report["cycles"])

    def test_a_split_model_shows_its_share_of_communication(self) -> None:
        report = make_page("split", "run", "-c", "h200", "--set", "chips.count=4", write_llama(),
                           "--dim", "length=16,tp=2,pp=2", "--advice", "none")["simulated"]
        self.check_run_page("split", SIMULATED)
        self.assertIn("tensor 2, pipeline 2", self.browser.text("header"))
        exchanging = report["by_cause"]["communication"] / sum(report["by_cause"].values())
        self.assertAlmostEqual(number(self.tile("Communication")), 100 * exchanging, delta=0.06)
        causes = self.rows("Causes")
        self.assertNotIn("communication", [row["cause"] for row in causes])
        self.assertAlmostEqual(sum(number(row["clusters, simulated"]) for row in causes), 100,
                               delta=0.5)
        self.assertEqual(self.run_copied("Command")["simulated"]["cycles"], report["cycles"])
