import importlib.util
import logging
import os
import signal

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.distributed import Client, LocalCluster
from scipy import sparse

import derive
from derive.integrations.dask import fit
from derive.integrations.trainers import trainer_for

CUTS = (400, 1, 0, 599, 500)


def chunked(array, cuts=CUTS):
    return da.from_array(array, chunks=(cuts, *(2,) * (array.ndim - 1)))


@pytest.fixture
def in_this_process():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture(scope="class")
def client():
    with (
        # Dask would wait 30 s for the worker that a test kills.
        dask.config.set({"distributed.comm.timeouts.connect": "5s"}),
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            silence_logs=logging.CRITICAL,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as connected,
    ):
        yield connected


class TestOnACluster:
    def test_workers_need_no_generated_folder(self, client, rows, generated_logistic):
        found = client.run(importlib.util.find_spec, "off_the_path")
        assert list(found.values()) == [None, None]
        options = {"stderr": True, "sample_weight": rows.weight}
        x, y = chunked(rows.x), chunked(rows.flag, 700)
        spread = fit(generated_logistic, x, y, **options)
        local = generated_logistic.fit(rows.x, rows.flag, **options)
        assert spread.loss == pytest.approx(local.loss, abs=1e-10)
        assert spread.stderr.w == pytest.approx(local.stderr.w)
        assert spread.rows == local.rows
        whole_rows = x[:400].rechunk({1: -1})
        predicted = whole_rows.map_blocks(spread.predict, drop_axis=1, dtype=float)
        assert predicted.compute() == pytest.approx(
            generated_logistic.predict(spread.params, rows.x[:400])
        )

    def test_fit_survives_the_loss_of_a_worker(self, client, rows):
        killed = []

        def kill_the_fullest_worker(progress):
            if progress.iteration == 1:
                held = client.has_what()
                worker = max(held, key=lambda address: len(held[address]))
                killed.append((worker, len(held[worker])))
                os.kill(client.run(os.getpid)[worker], signal.SIGKILL)

        x, y = chunked(rows.x, 200), chunked(rows.label, 200)
        spread = fit("softmax", x, y, callback=kill_the_fullest_worker)
        [(worker, chunks)] = killed
        assert chunks > 0
        assert worker not in client.nthreads()
        assert spread.iterations > 2
        local = trainer_for("softmax").fit(rows.x, rows.label)
        assert spread.loss == pytest.approx(local.loss, abs=1e-10)


@pytest.mark.usefixtures("in_this_process")
class TestWithoutACluster:
    @pytest.mark.parametrize(
        "spec, target, options",
        [
            ("linear", "number", {"fixed": {"b": 0}}),
            ("logistic", "flag", {"l1": 0.02}),
            ("logistic", "flag", {"method": "lbfgs", "l2": 0.1}),
            ("poisson", "count", {"method": "gd", "epochs": 5, "learning_rate": 0.1}),
            ("quantile", "number", {"q": 0.7}),
        ],
    )
    def test_equals_the_fit_in_memory(self, rows, spec, target, options):
        y = getattr(rows, target)
        spread = fit(spec, chunked(rows.x), chunked(y), **options)
        local = trainer_for(spec).fit(rows.x, y, **options)
        assert spread.loss == pytest.approx(local.loss, abs=1e-8)

    def test_a_chunk_may_lack_classes_or_weight(self, rows):
        order = np.argsort(rows.label)[::-1]
        x, y = rows.x[order], rows.label[order]
        weight = rows.weight * (np.arange(len(y)) > 400)
        spread = fit("softmax", chunked(x), chunked(y), sample_weight=chunked(weight))
        local = trainer_for("softmax").fit(x, y, sample_weight=weight)
        assert spread.classes == local.classes
        assert spread.loss == pytest.approx(local.loss, abs=1e-10)

    def test_curve_finds_its_start_from_a_sample_of_the_chunks(self):
        random = np.random.default_rng(0)
        dose = np.sort(10 ** random.uniform(-9, -5, 20_000))
        y = 2 + 8 / (1 + (dose / 1e-7) ** 1.5) + random.normal(size=len(dose))
        spread = fit("dose_response", chunked(dose, 3000), y)
        local = trainer_for("dose_response").fit(dose, y)
        assert spread.loss == pytest.approx(local.loss, abs=1e-10)

    def test_sparse_chunks_frames_and_unknown_lengths(self, rows):
        kept = rows.weight > 0
        local = trainer_for("logistic").fit(rows.x[kept], rows.flag[kept])
        x, y, mask = (chunked(a, 400) for a in (rows.x, rows.flag, kept))
        blocks = x[kept].rechunk({1: -1}).map_blocks(sparse.csr_matrix)
        frame = dd.from_pandas(pd.DataFrame(rows.x[kept]).assign(y=rows.flag[kept]), 3)
        for data in (
            (x[mask], y[mask]),
            (blocks, y[kept]),
            (frame.drop(columns="y"), frame["y"]),
        ):
            assert fit("logistic", *data).loss == pytest.approx(local.loss, abs=1e-10)

    def test_labels_may_be_a_column_of_text(self, rows):
        labels = dd.from_pandas(pd.Series(rows.label), 4)
        spread = fit("softmax", chunked(rows.x, 800), labels)
        local = trainer_for("softmax").fit(rows.x, rows.label)
        assert spread.classes == local.classes
        assert spread.loss == pytest.approx(local.loss, abs=1e-10)

    def test_bad_data_is_named_with_its_place(self, rows):
        x = rows.x.copy()
        x[1003, 2] = np.nan
        with pytest.raises(ValueError, match=r"row 3, column 2.*begins at row 1000"):
            fit("logistic", chunked(x), rows.flag)
        with pytest.raises(ValueError, match="x has 1500, y has 10"):
            fit("logistic", chunked(x), rows.flag[:10])
        with pytest.raises(ValueError, match="mini-batches need the rows"):
            fit("logistic", chunked(rows.x), rows.flag, method="sgd")

    def test_a_generated_module_gets_its_own_fit_error(self, rows, generated_logistic):
        with pytest.raises(generated_logistic.FitError, match="separable"):
            fit(generated_logistic, chunked(rows.x, 800), rows.x[:, 0] > 0)


@pytest.mark.usefixtures("in_this_process")
class TestFramesAndLabels:
    @pytest.fixture
    def frame(self):
        """Sorted by its labels, so that every partition lacks some."""
        rng = np.random.default_rng(0)
        site = np.repeat([f"s{k:02}" for k in range(40)], 10)
        shift = np.repeat(["night", "day", "late", "day"], 100)
        a = rng.normal(size=400)
        y = a + (shift == "day") + rng.normal(size=400)
        return pd.DataFrame({"a": a, "shift": shift, "site": site, "y": y})

    @pytest.mark.parametrize("persist", [True, False])
    def test_parquet_parts_are_fitted_as_their_frame(self, frame, tmp_path, persist):
        for part in range(4):
            rows = frame[100 * part : 100 * part + 100]
            rows.to_parquet(tmp_path / f"{part}.parquet", index=False)
        lazy, columns = dd.read_parquet(tmp_path), ["a", "shift"]
        spread = fit("linear", lazy[columns], lazy.y, persist=persist)
        local = trainer_for("linear").fit(frame[columns], frame.y)
        assert spread.params.w == pytest.approx(local.params.w)
        assert "w[shift=night]" in str(spread)
        assert spread.predict(frame[columns[::-1]]) == pytest.approx(
            local.predict(frame[columns])
        )

    def test_indexed_parameters_have_the_labels_of_all_chunks(self, frame):
        model = trainer_for(None, model="m[g] + c[h]*a", loss="mse", params="m[g],c[h]")
        lazy = dd.from_pandas(frame, npartitions=4)
        spread = fit(model, g=lazy.site, h=lazy["shift"], a=lazy.a, y=lazy.y)
        local = model.fit(g=frame.site, h=frame["shift"], a=frame.a, y=frame.y)
        assert spread.params.m == pytest.approx(local.params.m, abs=1e-6)
        assert "c[night]" in str(spread)

    def test_ordered_classes_keep_their_order(self, frame):
        frame["y"] = pd.qcut(frame.y, 3, ["low", "mid", "high"])
        lazy = dd.from_pandas(frame, npartitions=2)
        spread = fit("ordinal", lazy[["a"]], lazy.y)
        local = trainer_for("ordinal").fit(frame[["a"]], frame.y)
        assert spread.classes == ("low", "mid", "high")
        assert spread.params.c == pytest.approx(local.params.c)

    def test_indexes_in_another_order_are_refused(self, frame):
        x = dd.from_pandas(frame[["a"]], npartitions=4)
        same = dd.from_pandas(frame.y, npartitions=3)
        assert fit("linear", x, same).converged
        with pytest.raises(ValueError, match="different indexes"):
            fit("linear", x, frame.y.sort_values())


@pytest.mark.usefixtures("in_this_process")
@pytest.mark.parametrize("names", [["sigma"], ["cluster"], ["sigma", "cluster"]])
def test_error_bars_and_clusters_give_the_errors_of_one_process(names):
    rng = np.random.default_rng(0)
    x, sigma = rng.normal(size=(sum(CUTS), 2)), rng.uniform(1, 3, sum(CUTS))
    y = x[:, 0] + sigma * rng.normal(size=len(x))
    columns = {"sigma": sigma, "cluster": rng.choice(list("abcdefgh"), len(x))}
    given = {name: columns[name] for name in names}
    lazy = {name: chunked(values) for name, values in given.items()}
    found = fit("linear", chunked(x), y, stderr=True, **lazy)
    expected = trainer_for("linear").fit(x, y, stderr=True, **given)
    np.testing.assert_allclose(found.params.w, expected.params.w, rtol=1e-6)
    np.testing.assert_allclose(found.covariance, expected.covariance, rtol=1e-6)
    assert derive.summary(found, chunked(x), y).statistics["df"] == len(y) - 3
    with pytest.raises(ValueError, match="dropna"):
        fit("linear", chunked(x), y, drop_missing=True)
