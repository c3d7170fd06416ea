"""Every imputer is a scikit-learn transformer."""

import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import avgcode_impute as ai


@pytest.mark.filterwarnings("ignore")
def test_estimator_checks(make):
    results = check_estimator(make(), on_fail=None)
    assert len(results) > 40
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_pipeline_under_cross_validation(make):
    cancer = ai.load_dataset("cancer")
    features = cancer.iloc[:, :6].assign(size=pd.qcut(cancer["worst area"], 3, labels=list("abc")))
    encode = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["size"]), remainder=StandardScaler()
    )
    pipeline = make_pipeline(make(), encode, LogisticRegression()).set_output(transform="pandas")
    gappy = ai.ampute(features, "mcar", 0.2, random_state=0)
    assert cross_val_score(pipeline, gappy, cancer.target, cv=3, error_score="raise").min() > 0.8


def test_set_output_does_not_mislabel_reordered_columns(make, table):
    imputer = make().set_output(transform="pandas").fit(table)
    pd.testing.assert_frame_equal(imputer.transform(table.iloc[:, ::-1]), imputer.transform(table))
    assert list(imputer.get_feature_names_out()) == list(table)
