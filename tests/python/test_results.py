"""Loading a run, and its pictures, Neo objects and SONATA files. clocks.snn says what is to be expected."""

import json
import shutil
import sys
from pathlib import Path

import libsonata
import numpy as np
import pytest
import quantities as pq
from elephant.statistics import mean_firing_rate, time_histogram
from folders import command, run_model
from numpy.testing import assert_allclose, assert_array_equal

import snnc


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return run_model(Path(shutil.copy(Path(__file__).with_name("clocks.snn"), tmp_path_factory.mktemp("clocks"))))


def spike_times(id, instance, start=0, stop=120):
    return [time for time in range(max(start, 1), stop + 1) if id < 5 and time % (id + instance + 1) == 0]


def voltages(ids, instance, steps):
    return (np.array(ids) + 10 * instance + 100 * steps[:, None]) * (steps[:, None] > 0)


def changed(run, **fields):
    shutil.copytree(run.folder, "copy")
    Path("copy/run.json").write_text(json.dumps(run.info | fields))
    return "copy"


def panels(figure):
    return {(axes.get_xlabel(), axes.get_ylabel()): axes for axes in figure.axes}


def test_arrays_come_with_ids_times_and_units(run):
    assert run["cells.v"].shape == (1200, 2, 2, 3)
    assert "part" in run and "absent" not in run
    some = run.recordings["some"]
    assert (some.unit, some.ids.tolist()) == ("mV", [1, 2, 4, 5])
    assert_array_equal(some.times, np.arange(5, 120))
    assert_array_equal(run["some"][:, 1], voltages([1, 2, 4, 5], 1, np.arange(50, 1200, 10)))
    with pytest.raises(snnc.Error, match="no recording 'cell.v'; it has cells.spike, part"):
        run["cell.v"]


def test_writing_to_an_array_leaves_the_file(run):
    snnc.load(run.folder)["cells.gain"][:] = 7
    assert_array_equal(np.load(run.folder / "cells.gain.npy").ravel(), range(6))


@pytest.mark.parametrize(
    "fields, message",
    [
        ({"format_version": 2}, "format_version 2, and this package reads 1"),
        ({"status": "running"}, "has not ended"),
        ({"recordings": {"a": {"kind": "events"}}}, "damaged.*lacks file, group"),
        ({"dt_ms": None}, "damaged: its dt_ms"),
        ({"recordings": []}, "damaged"),
    ],
)
def test_a_run_json_that_cannot_be_trusted_is_refused(run, fields, message):
    with pytest.raises(snnc.Error, match=message):
        snnc.load(changed(run, **fields))


def test_damaged_folders_are_errors(run):
    with pytest.raises(snnc.Error, match="not the output folder of a run"):
        snnc.load(".")
    folder = Path(changed(run))
    (folder / "part.npy").unlink()
    (folder / "cells.v.npy").write_bytes((folder / "cells.v.npy").read_bytes()[:500])
    np.save(folder / "some.npy", np.zeros(3))
    for name in ["part", "cells.v", "some"]:
        with pytest.raises(snnc.Error, match=f"{name}.npy"):
            snnc.load(folder)[name]
    (folder / "run.json").write_text('{"format_version": 1,')
    with pytest.raises(snnc.Error, match="damaged"):
        snnc.load(folder)


def test_a_name_is_drawn_as_it_is(run):
    assert snnc.load(changed(run, model="a$_$b")).plot("run.png", names="part").get_suptitle() == "a$_$b, 2 instances"


@pytest.mark.parametrize("package, action", [("matplotlib", "plot"), ("neo", "to_neo"), ("h5py", "to_sonata")])
def test_a_missing_package_is_named(run, monkeypatch, package, action):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(snnc.Error, match=f"pip install {package}"):
        getattr(run, action)(**{"path": "run.h5", "instance": 0} if action == "to_sonata" else {})


def test_the_raster_and_the_rate_show_a_slice_in_its_window(run):
    raster, rate = run.plot("run.png", names="part").axes
    trains = [spike_times(id, instance, 20, 80) for instance in (0, 1) for id in (1, 2, 4, 5)]
    expected = [(time, row + 0.5) for row, times in enumerate(trains) for time in times]
    assert sorted(map(tuple, raster.lines[0].get_xydata())) == sorted(expected)
    rates, edges, _ = rate.patches[0].get_data()
    assert (edges[0], edges[-1], rate.get_ylabel(), rate.get_xlabel()) == (20, 80, "rate (Hz)", "time (ms)")
    assert rates @ np.diff(edges) / 1000 * 8 == pytest.approx(len(expected))


def test_one_instance_and_a_stretch_of_time_can_be_chosen(run):
    raster, rate, trace = run.plot("run.png", names=["cells.spike", "so*"], instance=1, start=30, stop=0.06 * pq.s).axes
    assert sorted(raster.lines[0].get_xdata()) == sorted(t for id in range(6) for t in spike_times(id, 1, 30, 60))
    assert trace.get_ylabel() == "some (mV)"
    shown = np.transpose([line.get_ydata() for line in trace.lines])
    assert_array_equal(shown, voltages([1, 2, 4, 5], 1, np.arange(300, 601, 10)))


def test_a_resumed_run_is_drawn_from_its_checkpoint(run):
    figure = snnc.load(changed(run, resumed_step=200)).plot("run.png", names="part")
    assert figure.axes[0].get_xlim() == (20, 120)


def test_histograms_show_weights_and_delays(run):
    axes = panels(run.plot("run.png", names=["links.*", "cells.g"]))
    first, last = (patch.get_data() for patch in axes["links.w (nA)", "synapses"].patches)
    assert (first.edges[0], first.edges[-1]) == (0, 11 + 1000 * 0.125)
    assert first.values[:4].sum() == last.values[-4:].sum() == 24
    counts, edges, _ = axes["links: delay (ms)", "synapses"].patches[0].get_data()
    assert_allclose((edges[:-1] + 0.05)[counts > 0], [1, 2])
    assert counts[counts > 0].tolist() == [6, 6]
    assert_allclose(axes["time (ms)", "cells.g (nS)"].lines[0].get_ydata(), 10, rtol=1e-6)


def test_a_large_run_is_thinned_but_keeps_its_rate_and_peaks(run):
    events = np.zeros(2_500_000, run["part"].dtype)
    events["t"], events["id"] = np.arange(len(events)) // 25 * 0.1 + 0.1, np.arange(len(events)) % 50_000
    trace = np.zeros((100_000, 1), np.float32)
    trace[54_321] = 9
    spikes = {"rows": len(events), "ids": [[0, 50_000]], "window_ms": [0, 10_000]}
    samples = {"rows": len(trace), "ids": [[0, 1]], "times_ms": {"start": 0, "interval": 0.1, "count": len(trace)}}
    old = run.info["recordings"]
    recordings = {"part": old["part"] | spikes, "some": old["some"] | samples | {"per_instance": False}}
    folder = changed(run, steps=100_000, batch=1, recordings=recordings)
    np.save("copy/part.npy", events)
    np.save("copy/some.npy", trace)
    raster, rate, peaks = snnc.load(folder).plot("run.png").axes
    assert raster.get_ylabel() == "neurons (600 of 50,000)" and len(raster.lines[0].get_xdata()) == 600 * 50
    assert_allclose(rate.patches[0].get_data().values, 5)
    assert peaks.get_xlabel() == "time (s)" and peaks.lines[0].get_ydata().max() == 9


def test_the_plot_command_draws_everything(run):
    assert command("plot", run.folder, "-o", "all.png", "--from", "10ms", "--until", "0.1s") == ""
    assert Path("all.png").read_bytes().startswith(b"\x89PNG")
    assert "not a time with a unit" in command("plot", run.folder, "--from", "10", status=2)
    assert "cannot read run.json" in command("plot", "absent", status=1)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"instance": 2}, "no instance 2"),
        ({"start": 200}, "no time from 200"),
        ({"names": "nothing.w"}, "nothing to draw"),
        ({"names": "cortex.*"}, "no recording 'cortex"),
        ({"names": "part", "path": "absent/run.png"}, "cannot write absent/run.png"),
        ({"names": "part", "path": "run.doc"}, "cannot write run.doc"),
    ],
)
def test_a_plot_that_cannot_be_made_is_an_error(run, options, message):
    with pytest.raises(snnc.Error, match=message):
        run.plot(**options)


@pytest.mark.filterwarnings("ignore:::elephant.conversion")
def test_elephant_computes_rates(run):
    for instance, segment in enumerate(run.to_neo(names=["cells.spike", "part"]).segments):
        trains, part = list(segment.spiketrains)[:6], list(segment.spiketrains)[6:]
        assert [train.magnitude.tolist() for train in trains] == [spike_times(id, instance) for id in range(6)]
        rates = [mean_firing_rate(train).rescale("Hz").item() for train in trains]
        assert_allclose(rates, [1000 / (id + instance + 1) for id in range(5)] + [0])
        assert all(train.segment is segment for train in trains)
        assert [train.annotations["neuron"] for train in part] == [1, 2, 4, 5]
        rate = mean_firing_rate(part[0]).rescale("Hz").item()
        assert rate == pytest.approx(len(spike_times(1, instance, 20, 80)) / 0.06)
        assert time_histogram(trains, 60 * pq.ms)[0].item() == sum(
            len(spike_times(k, instance, 0, 59)) for k in range(6)
        )


def test_neo_signals_have_units_times_and_ids(run):
    segment = run.to_neo().segments[1]
    signals = {signal.name: signal for signal in [*segment.analogsignals, *segment.irregularlysampledsignals]}
    assert_allclose(
        signals["some"].rescale("V").magnitude, voltages([1, 2, 4, 5], 1, np.arange(50, 1200, 10)) / 1000, 1e-6
    )
    assert_allclose(signals["some"].times.rescale("ms").magnitude, np.arange(5, 120))
    assert signals["some"].array_annotations["neuron"].tolist() == [1, 2, 4, 5]
    assert_allclose(signals["cells.g"].rescale("S").magnitude, 1e-8, rtol=1e-6)
    assert_allclose(signals["cells.gain"].rescale("ohm").magnitude, [np.arange(6) * 1e6])
    assert signals["cells.gain"].times.magnitude.tolist() == [120]
    assert signals["cells.noise"].units == pq.mV / pq.ms**0.5
    assert signals["cells.level"].magnitude.tolist() == [[3]] * 12


def test_libsonata_reads_spikes_and_reports(run):
    run.to_sonata("run.h5", instance=1)
    spikes = libsonata.SpikeReader("run.h5")
    assert sorted(spikes.get_population_names()) == ["cells", "cells.tick", "part"]
    assert (spikes["cells"].sorting, spikes["cells"].time_units) == ("by_time", "ms")
    assert spikes["cells"].get(node_ids=[2]) == [(2, time) for time in spike_times(2, 1)]
    assert spikes["part"].get(node_ids=[4]) == [(4, time) for time in spike_times(4, 1, 20, 80)]

    reports = libsonata.SomaReportReader("run.h5")
    assert not {"cells.level", "links.w"} & set(reports.get_population_names())
    assert (reports["cells"].data_units, reports["cells"].time_units) == ("mV", "ms")
    assert_array_equal(reports["cells"].get().data, voltages(range(6), 1, np.arange(1200)))
    frame = reports["some"].get(node_ids=[2, 5], tstart=10, tstop=12)
    assert_allclose(frame.times, [10, 11, 12])
    assert_array_equal(frame.data, voltages([2, 5], 1, np.array([100, 110, 120])))
    assert_array_equal(reports["cells.gain"].get().data, [range(6)])
    assert libsonata.ElementReportReader("run.h5")["some"].get(node_ids=[4]).ids.tolist() == [[4, 0]]


@pytest.mark.parametrize("start, interval, count", [(0, 0.1, 3_200_000), (5, 0.3, 3_000_000), (0, 0.025, 5_000_000)])
def test_libsonata_reads_a_long_report_to_its_end(run, start, interval, count):
    times = {"start": start, "interval": interval, "count": count}
    trace = run.info["recordings"]["some"] | {"rows": count, "ids": [[0, 1]], "times_ms": times, "per_instance": False}
    folder = changed(run, batch=1, recordings={"some": trace})
    np.save("copy/some.npy", np.arange(count, dtype=np.float32)[:, None])
    snnc.load(folder).to_sonata("run.h5")
    report = libsonata.SomaReportReader("run.h5")["some"]
    assert report.times == pytest.approx((start, start + count * interval, interval), rel=1e-9)
    assert report.get(tstart=start + (count - 2.5) * interval).data.ravel().tolist() == [count - 2, count - 1]


def test_sonata_refuses_what_it_cannot_hold(run):
    with pytest.raises(snnc.Error, match="this run has 2; give instance="):
        run.to_sonata("run.h5")
    with pytest.raises(snnc.Error, match="nothing to write"):
        run.to_sonata("run.h5", names="links.*", instance=0)
    with pytest.raises(snnc.Error, match="cannot write absent/run.h5"):
        run.to_sonata("absent/run.h5", instance=0)
