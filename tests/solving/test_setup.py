import numpy as np
import pandas as pd
import pytest

from harness.common.errors import HarnessError
from harness.tasks.tabular.grading.grader import grade
from harness.tasks.tabular.grading.leaderboard import store
from harness.tasks.tabular.intake import rules


def leaves(test):
    return np.where(test.age.astype(int) > 50, "yes", "no")


@pytest.fixture
def sales():
    days = pd.date_range("2024-01-01", periods=50)
    table = pd.DataFrame({"date": days, "price": np.arange(50) % 7 + 0.5, "sales": np.arange(50) * 1.5})
    return table.sample(frac=1, random_state=0, ignore_index=True)


@pytest.mark.parametrize(
    ("goal", "expected"),
    [
        ("Predict the sale price from size and rooms", ["SalePrice"]),
        ("For each store, forecast rooms", ["rooms"]),
        ("predict the number of ROOMS per store", ["rooms"]),
        ("Estimate size and rooms using the rest", ["size", "rooms"]),
        ("Predict each store's size", ["size"]),
        ("Predict the size of a store", ["size"]),
        ("Predict who buys from size", None),
        ("Make a good model", None),
    ],
)
def test_the_goal_names_the_target_or_the_columns_are_listed(goal, expected):
    table = pd.DataFrame(columns=["store", "size", "rooms", "SalePrice"])
    if expected:
        assert rules.targets(goal, table, None, []) == expected
    else:
        with pytest.raises(HarnessError, match="--target with one of 'store', 'size', 'rooms', 'SalePrice'"):
            rules.targets(goal, table, None, [])


@pytest.mark.parametrize(
    ("goal", "values", "expected"),
    [
        ("", "a b", "accuracy"),
        ("", "1.5 2 7", "rmse"),
        ("How likely is it?", "0 1", "roc_auc"),
        ("the probability of each", "a b c", "log_loss"),
        ("with good accuracy, by macro F1", "a b c", "f1_macro"),
        ("root mean squared log error", "1.5 2 7", "rmsle"),
        ("by balanced accuracy", "a b", "balanced_accuracy"),
        ("maximise PR-AUC", "a b", "average_precision"),
        ("mean absolute percentage error", "1.5 2 7", "mape"),
        ("symmetric mean absolute percentage error", "1.5 2 7", "smape"),
        ("use MAE", "1 2 3", "mae"),
    ],
)
def test_metric_rule(goal, values, expected):
    assert rules.metric(goal, pd.Series(values.split() * 10), pd.DataFrame(), 1) == expected


def test_a_kaggle_folder_is_answered_in_the_users_order_and_spelling(set_up, kaggle, customers):
    prepared = set_up(kaggle, "Do your best")
    expected = customers[45:][["Customer ID", "Churn"]]
    assert prepared.deliver(Churn=leaves).to_dict("list") == expected.to_dict("list")
    report = grade(prepared.task, prepared.task.public / "sample_submission.csv")
    assert (report["status"], report["valid_submission"], report["score"]) == ("ungraded", True, None)


def test_a_models_answer_counts_only_where_it_fits_the_data(set_up, kaggle):
    answer = {"target": "CHURN", "metric": "rmse", "id_column": "nothing", "time_column": ["x"], "train": 3}
    plan = set_up(kaggle, answer=answer).setup.plan
    assert (plan.targets, plan.metric, plan.id_column, plan.time_column) == (
        ["Churn"],
        "accuracy",
        "Customer ID",
        None,
    )
    assert [key for key, origin in plan.origins.items() if origin == "model"] == ["target"]


def test_options_beat_the_model_in_any_case_and_slips_are_named(set_up, kaggle):
    options = {"target": ["churn"], "metric": "roc_auc", "id_column": "customer_id", "positive": "no"}
    plan = set_up(kaggle, answer={"target": ["age"], "metric": "mae"}, **options).setup.plan
    assert (plan.targets, plan.metric, plan.id_column, plan.positive) == (
        ["Churn"],
        "roc_auc",
        "Customer ID",
        "No",
    )
    with pytest.raises(HarnessError, match=r"--target: there is no column 'chrun'.*'Churn'"):
        set_up(kaggle, target=["chrun"])
    with pytest.raises(HarnessError, match=r"--metric: Column 'Churn', row 1: .* is not a number"):
        set_up(kaggle, metric="rmse")


@pytest.mark.parametrize("columns", [["Yes", "No"], ["p_Yes", "p_No"], ["Churn_No", "Churn_Yes"]])
def test_a_sample_with_a_column_for_each_class(set_up, folder_of, customers, columns):
    test = customers[45:].drop(columns="Churn")
    sample = test[["Customer ID"]].assign(**dict.fromkeys(columns, 0.5))[[*columns, "Customer ID"]]
    prepared = set_up(folder_of(train=customers[:45], test=test, sampleSubmission=sample))
    delivered = prepared.deliver(**{columns[0]: 0.25, columns[1]: 0.75})
    assert prepared.task.metric == "log_loss" and list(delivered) == list(sample)
    assert delivered.iloc[0].tolist() == [0.25, 0.75, test.iloc[0, 0]]


def test_a_sample_may_bring_ids_and_names_of_its_own(set_up, folder_of, customers):
    table = customers.drop(columns="Customer ID")
    sample = pd.DataFrame({"ImageId": range(1, 16), "Guess": "No"})
    folder = folder_of(train=table[:45], test=table[45:].drop(columns="Churn"), sample_submission=sample)
    expected = {"ImageId": [str(n) for n in range(1, 16)], "Guess": list(table.Churn[45:])}
    assert set_up(folder).deliver(Guess=leaves).to_dict("list") == expected


def test_rows_with_an_empty_target_are_predicted_despite_repeated_ids(set_up, folder_of, customers):
    table = customers.assign(
        **{"Customer ID": ["007", "010"] * 30, "Churn": customers.Churn.map({"Yes": "TRUE", "No": "FALSE"})}
    )
    gaps = table.index % 4 == 1
    prepared = set_up(folder_of(all=table.assign(Churn=table.Churn.mask(gaps))) / "all.csv")
    delivered = prepared.deliver(Churn=lambda test: test.age.astype(int) > 50)
    assert delivered.to_dict("list") == table[gaps][["Customer ID", "Churn"]].to_dict("list")
    assert "repeat" in prepared.notes


def test_a_fully_labelled_table_holds_rows_out(set_up, folder_of, customers):
    prepared = set_up(folder_of(all=customers.drop(columns="Customer ID")))
    train, test = prepared.table("train.csv"), prepared.table("test.csv")
    assert (len(train), len(test)) == (48, 12) and "Churn" not in test and set(train.age).isdisjoint(test.age)
    delivered = prepared.deliver(Churn=leaves)
    places = delivered.row.astype(int) - 1
    assert places.is_monotonic_increasing and list(delivered.Churn) == list(customers.Churn[places])
    assert grade(prepared.task, prepared.task.prepared / "submission.csv")["score"] == 1


def test_the_targets_of_a_test_file_are_hidden_and_graded(set_up, folder_of, customers):
    prepared = set_up(folder_of(train=customers[:45], test=customers[45:].rename(columns=str.upper)))
    assert list(prepared.table("test.csv")) == ["Customer ID", "age", "spend"]
    prepared.deliver(Churn=leaves)
    assert grade(prepared.task, prepared.task.prepared / "submission.csv")["score"] == 1


def test_leaking_columns_are_left_out_unless_kept(set_up, folder_of, customers):
    folder = folder_of(all=customers.assign(reason=np.where(customers.Churn == "Yes", "price", "")))
    prepared = set_up(folder, drop=["SPEND"])
    assert list(prepared.table("test.csv")) == ["Customer ID", "age"]
    assert "'reason': it is filled only when 'Churn' is Yes" in prepared.notes
    assert "reason" in set_up(folder, keep=["Reason"]).table("test.csv")


def test_scripts_see_other_files_but_no_answers(set_up, kaggle, customers):
    renamed = customers.rename(columns={"Churn": "outcome"})
    tables = {"everyone": customers, "later": renamed[45:], "crm": renamed, "ages": customers.iloc[:, :2]}
    for name, table in tables.items():
        table.to_csv(kaggle / f"{name}.csv", index=False, sep=";")
    customers.to_json(kaggle / "dump.json")
    customers.to_parquet(kaggle / "dump.parquet")
    customers.to_csv(kaggle / "dump.txt")
    for name in ("solution.txt", "download.zip", ".env", "README.md"):
        (kaggle / name).write_text("Churn is what counts.\n")
    prepared = set_up(kaggle)
    seen = {path.name for path in prepared.task.public.iterdir()}
    assert seen == {"train.csv", "test.csv", "sample_submission.csv", "ages.csv", "README.md"}
    assert list(prepared.table("ages.csv")) == ["Customer ID", "age"] and "'crm.csv'" in prepared.notes


def test_files_that_cannot_be_inspected_are_withheld(set_up, kaggle, customers):
    for name in ("copy.csv", "copy.txt"):
        customers.to_csv(kaggle / name, encoding="utf-16")
    for name in ("bare.csv", "bare.dat"):
        customers.to_csv(kaggle / name, header=False, index=False)
    np.save(kaggle / "labels.npy", customers.Churn == "Yes")
    np.savetxt(kaggle / "labels.txt", customers.Churn == "Yes")
    for name in ("data.h5", "broken.parquet", "photo.png"):
        (kaggle / name).write_bytes(b"\x89\0\1")
    prepared = set_up(kaggle)
    seen = {path.name for path in prepared.task.public.iterdir()}
    assert seen == {"train.csv", "test.csv", "sample_submission.csv", "photo.png"}
    assert "cannot be checked" in prepared.notes
    assert (set_up(kaggle, keep=["data.h5"]).task.public / "data.h5").exists()


def test_ids_in_the_targets_order_are_hidden_from_scripts_but_delivered(set_up, folder_of, customers):
    table = customers.sort_values("Churn").assign(**{"Customer ID": [f"{n:03}" for n in range(60)]})
    folder = folder_of(train=table, ages=table[["Customer ID", "age"]])
    prepared = set_up(folder)
    test = prepared.table("test.csv")
    assert list(test) == ["row_id", "age", "spend"] and list(test.row_id.astype(int)) == list(range(48, 60))
    assert "order that predicts 'Churn'" in prepared.notes
    assert len(test.merge(prepared.table("ages.csv"), on=["row_id", "age"])) == 12
    assert len(prepared.deliver(Churn=leaves).merge(table, on=["Customer ID", "Churn"])) == 12
    assert "Customer ID" in set_up(folder, keep=["customer id"]).table("test.csv")


def test_a_class_that_only_the_scored_rows_have_is_refused(set_up, folder_of, customers):
    table = customers.assign(Churn=[*customers.Churn[:59], "Maybe"])
    for folder in (folder_of(train=table[:45], test=table[45:]), folder_of(all=table.assign(day=range(60)))):
        with pytest.raises(HarnessError, match="'Maybe' of 'Churn' occurs only in the test rows"):
            set_up(folder, "Forecast churn", metric="log_loss")


def test_a_board_stored_under_the_datas_name_gives_no_medals(set_up, kaggle, tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_DATA_DIR", str(tmp_path / "cache"))
    task = set_up(kaggle).task
    store(task.but(root=None), [0.9, 0.8])
    assert grade(task, None)["medal"] is None


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d %b %Y", "%B %d, %Y"])
def test_the_latest_rows_of_a_time_series_are_held_out(set_up, folder_of, sales, spelling):
    prepared = set_up(folder_of(all=sales.assign(date=sales.date.dt.strftime(spelling))), "Predict sales")
    dates = [*prepared.table("train.csv").date, *prepared.table("test.csv").date]
    assert prepared.task.time_column == "date" and dates == sorted(sales.date.astype(str))


def test_a_date_that_is_the_id_comes_back_as_it_was_spelled(set_up, folder_of, sales):
    table, late = sales.assign(date=sales.date.dt.strftime("%d/%m/%Y")), sales.date > "2024-02-10"
    future = table[late][["date", "sales"]]
    folder = folder_of(
        train=table[~late], test=table[late].drop(columns="sales"), sample_submission=future.assign(sales=0)
    )
    prepared = set_up(folder, "Go")
    assert prepared.table("train.csv").date.is_monotonic_increasing
    delivered = prepared.deliver(sales=lambda test: (pd.to_datetime(test.date).dt.day_of_year - 1) * 1.5)
    assert delivered.to_dict("list") == future.to_dict("list")


def test_serial_dates_order_the_rows_and_a_bad_date_is_located(set_up, folder_of, sales):
    serials = sales.assign(date=45291 + sales.date.dt.day_of_year)
    assert set_up(folder_of(all=serials), "Predict sales").table("test.csv").date[0] == "2024-02-10"
    table = sales.astype({"date": str})
    table.loc[2, ["date", "sales"]] = ["soon", None]
    with pytest.raises(HarnessError, match="row 3: 'soon' is not a date"):
        set_up(folder_of(all=table), "Predict sales")


def test_dates_that_read_two_ways_need_a_format(set_up, folder_of, sales):
    folder = folder_of(all=sales.assign(date=[f"01/{n % 12 + 1:02}/{2020 + n // 12}" for n in range(50)]))
    with pytest.raises(HarnessError, match=r"day-first or month-first.*--time-format"):
        set_up(folder, "Predict sales")
    assert set_up(folder, "Predict sales", time_format="%d/%m/%Y").table("train.csv").date[1] == "2020-02-01"


@pytest.mark.parametrize("gap", ["", "NA", "NULL"])
def test_a_missing_date_is_empty_however_it_is_written(set_up, folder_of, sales, gap):
    table = sales.assign(date=sales.date.dt.strftime("%d.%m.%Y").where(sales.index > 2, gap))
    ready = set_up(folder_of(shop=table), "Predict sales")
    dates = pd.concat([ready.table("train.csv"), ready.table("test.csv")]).date
    assert ready.setup.plan.time_column is None
    assert (dates == "").sum() == 3 and dates.str.startswith("2024-").sum() == 47


@pytest.mark.parametrize(("years", "expected"), [(5, "year"), (1, "month")])
def test_months_that_start_again_each_year_do_not_order_the_rows(years, expected):
    months = np.arange(12 * years)
    table = pd.DataFrame({"month": months % 12 + 1, "year": 2000 + months // 12}).astype(str)
    assert rules.time_column("Forecast sales", table, table[:0], None) == expected


@pytest.mark.parametrize(("spell", "cell"), [({3.0: "ask us"}, "'ask us'"), ("{}%".format, "%'")])
def test_amounts_that_are_not_all_numbers_do_not_become_classes(set_up, folder_of, sales, spell, cell):
    table = sales.assign(sales=sales.sales.map(spell).fillna(sales.sales.astype(str)))
    with pytest.raises(HarnessError, match=f"{cell} is not a number"):
        set_up(folder_of(shop=table), "Predict sales")


def test_a_samples_columns_are_paired_with_the_targets_by_name(set_up, folder_of, customers):
    train, test = customers[:45], customers[45:].drop(columns=["age", "spend"])
    sample = test[["Customer ID"]].assign(spend_pred=0, age_pred=0)
    ready = set_up(folder_of(train=train, test=test, sample_submission=sample), "Predict age and spend")
    guess = ready.table("sample_submission.csv").iloc[0]
    assert (float(guess.age_pred), float(guess.spend_pred)) == (train.age.median(), train.spend.median())
    sample.columns = ["Customer ID", "first", "second"]
    with pytest.raises(HarnessError, match="not clear which of 'first', 'second'"):
        set_up(folder_of(train=train, test=test, sample_submission=sample), "Predict age and spend")


def test_a_sample_may_hold_the_ids_under_another_name_and_in_another_order(set_up, folder_of, customers):
    test = customers[45:].drop(columns="Churn")
    sample = pd.DataFrame({"client": sorted(test["Customer ID"]), "Churn": "No"})
    ready = set_up(folder_of(train=customers[:45], test=test, sample_submission=sample))
    delivered = ready.deliver(Churn=leaves).set_index("client").Churn
    assert delivered.to_dict() == customers[45:].set_index("Customer ID").Churn.to_dict()


def test_the_target_under_other_labels_is_left_out(set_up, folder_of, customers):
    ready = set_up(folder_of(all=customers.assign(gone=(customers.Churn == "Yes").astype(int))))
    assert "gone" not in ready.table("test.csv") and "Left out 'gone'" in ready.notes


def test_a_spreadsheets_file_gives_the_clean_files_tables(set_up, folder_of, customers):
    folder = folder_of(clean=customers)
    text = customers.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n")
    (folder / "saved.csv").write_text(f"Customers 2024;;;\r\n\r\n{text};;;\r\n", encoding="utf-8-sig")
    clean, saved = set_up(folder / "clean.csv"), set_up(folder / "saved.csv")
    assert all(saved.table(name).equals(clean.table(name)) for name in ("train.csv", "test.csv"))


def test_a_forecast_withholds_side_tables_of_its_days_however_they_are_dated(set_up, folder_of, sales):
    orders = pd.concat([sales, sales]).set_axis(["at", "units", "amount"], axis=1)
    stores = pd.DataFrame({"store": list("abc"), "opened": ["2001-05-17", "2010-01-20", "2015-07-30"]})
    folder = folder_of(
        train=sales, orders=orders.assign(at=orders["at"] + pd.Timedelta(hours=9)), stores=stores
    )
    visits = orders.assign(at=orders["at"].dt.strftime("%d/%m/%Y"))
    visits.to_csv(folder / "visits.tsv", sep="\t", index=False)
    visits.assign(at=orders["at"].dt.strftime("%Y%m%d")).to_csv(folder / "compact.csv", index=False)
    serials = (orders["at"] - pd.Timestamp("1899-12-30")).dt.days
    pd.DataFrame({"order_date": serials, "amount": orders.amount}).to_csv(folder / "serial.csv", index=False)
    pd.DataFrame({"month": ["2024-01", "2024-02"], "all": [1, 2]}).to_csv(folder / "months.csv", index=False)
    shown = {path.name for path in set_up(folder, "Forecast sales").task.public.iterdir()}
    assert shown == {"train.csv", "test.csv", "sample_submission.csv", "stores.csv"}


def test_a_gap_in_a_series_does_not_end_a_forecast(set_up, folder_of, sales):
    unknown = (sales.date > "2024-02-10") | (sales.date == "2024-01-20")
    prepared = set_up(folder_of(all=sales.assign(sales=sales.sales.mask(unknown))), "Forecast sales")
    assert prepared.task.time_column == "date"


def test_dates_that_may_start_with_a_short_year_are_asked_about(set_up, folder_of, sales):
    folder = folder_of(all=sales.assign(date=sales.date.dt.strftime("%y-%m-%d")))
    with pytest.raises(HarnessError, match="day-first or year-first"):
        set_up(folder, "Predict sales")
    assert (
        set_up(folder, "Predict sales", time_format="%y-%m-%d").table("test.csv").date.max() == "2024-02-19"
    )


def test_a_column_is_spelled_alike_in_both_tables(set_up, folder_of, customers):
    table = customers.assign(spend=[*(f"{amount * 100:,.2f}" for amount in customers.spend[:59]), "unknown"])
    prepared = set_up(folder_of(train=table[:45], test=table[45:].drop(columns="Churn")))
    assert {*prepared.table("train.csv").spend, *prepared.table("test.csv").spend} == set(table.spend)


def test_a_test_table_that_spells_every_class_in_another_way_is_refused(set_up, folder_of, customers):
    test = customers[45:].assign(Churn=customers.Churn + ".")
    with pytest.raises(HarnessError, match="Spell them alike"):
        set_up(folder_of(train=customers[:45], test=test))


@pytest.mark.parametrize(
    ("footer", "said"),
    [("Total,,9,\n,,,\n2024,,,\n", "a total"), ("Source: our own books,,,\n", "a note")],
)
def test_a_spreadsheets_footer_is_not_read_as_data(set_up, tmp_path, customers, footer, said):
    (tmp_path / "all.csv").write_text(customers.to_csv(index=False) + footer)
    with pytest.raises(HarnessError, match=f"looks like {said}"):
        set_up(tmp_path / "all.csv")


def test_held_out_rows_whose_ids_repeat_are_numbered(set_up, folder_of, customers):
    table = customers.assign(**{"Customer ID": ["007", "010"] * 30})
    delivered = set_up(folder_of(all=table)).deliver(Churn=leaves)
    assert list(delivered.Churn) == list(table.Churn[delivered.row.astype(int) - 1])


def test_a_goal_that_names_the_lesser_of_two_numbers_is_asked_about():
    assert rules.positive("With few false positives", ["False", "True"]) is None
    assert rules.positive("How likely is grade 2?", ["1", "2"]) is None
    with pytest.raises(HarnessError, match="--positive"):
        rules.positive("How likely is grade 1?", ["1", "2"])


@pytest.mark.parametrize(
    ("named", "metric"),
    [("sMAPE", "smape"), ("MedAE", "median_absolute_error"), ("R^2", "r2"), ("RocAuc", "roc_auc")],
)
def test_metrics_as_people_capitalise_them(named, metric):
    assert rules.metric(f"Predict y, by {named}", pd.Series(["1"]), pd.DataFrame(), 1) == metric


def test_months_that_start_with_a_short_year_are_asked_about(set_up, folder_of, sales):
    months = pd.date_range("2015-01-01", periods=50, freq="MS").strftime("%y-%m-%d")
    with pytest.raises(HarnessError, match="day-first or year-first"):
        set_up(folder_of(all=sales.assign(date=months)), "Predict sales")


def test_a_counter_that_starts_again_is_no_time_even_for_a_forecast(set_up, folder_of, customers):
    table = customers.assign(day=np.arange(60) % 15)
    assert set_up(folder_of(train=table[:45], test=table[45:]), "Forecast churn").task.time_column is None


def test_a_test_column_of_gaps_leaves_the_training_numbers_clean(set_up, folder_of, customers):
    train = customers[:45].assign(spend="$1,200.50")
    prepared = set_up(folder_of(train=train, test=customers[45:].assign(spend="NA")))
    assert set(prepared.table("train.csv").spend) == {"1200.50"}


def test_a_row_called_sum_among_the_last_is_data(set_up, folder_of, customers):
    table = customers.assign(**{"Customer ID": [*customers["Customer ID"][:57], "SUM", "TSLA", "XOM"]})
    assert set_up(folder_of(all=table)).setup.train_rows == 48
