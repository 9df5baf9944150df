"""scikit-learn's ``check_estimator`` on the default regressor. It compiles Auto for each shape."""

from collections import Counter

from sklearn.utils.estimator_checks import check_estimator

from jsurr.sklearn import SurrogateRegressor

if __name__ == "__main__":
    results = check_estimator(SurrogateRegressor(), on_skip=None, on_fail=None)
    for each in results:
        if each["status"] != "passed":
            print(each["status"], each["check_name"], each["exception"])
    print(Counter(each["status"] for each in results))
