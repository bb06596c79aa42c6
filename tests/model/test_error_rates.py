import shutil

from model.catalogue import BUILTIN_FOLDER
from model.category import card_of, load_model, locate
from model.error_rates import BUILTIN_RATES, MEASURED_MODELS, error_rates


def test_the_rates_are_those_of_the_models_that_ship():
    """After `make models`, run `python -m benchmarks.accuracy --write`."""
    measured = MEASURED_MODELS.validate_json(BUILTIN_RATES.read_bytes())
    shipped = [card.name.partition(".")[0] for card in BUILTIN_FOLDER.glob("*.md")]
    assert {name: model.version for name, model in measured.items()} == {
        name: load_model(f"builtin:{name}").version for name in shipped
    }


def test_a_model_file_has_the_rates_of_its_card_and_none_without_one(tmp_path):
    builtin = locate("builtin:violence")
    own = shutil.copy(builtin, tmp_path)
    assert error_rates(own) == {}
    shutil.copy(card_of(builtin), tmp_path)
    rates = error_rates(own)
    assert list(rates) == ["lenient", "standard", "strict"]
    assert rates["lenient"].caught.rate < rates["standard"].caught.rate < rates["strict"].caught.rate
    caught, ordinary = rates["standard"].caught, rates["standard"].ordinary
    totals = [line for line in card_of(builtin).read_text().splitlines() if line.startswith("| All ")]
    assert any(
        f"{caught.blocked}/{caught.pages}" in line and f"{ordinary.blocked}/{ordinary.pages}" in line for line in totals
    )
