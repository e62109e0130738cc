"""The seven SUPPORT2 cues of "Agents Catching Agents", as study-file settings."""

FACTORS = {"temp": 1.8, "alb": 10, "bili": 17.1, "crea": 88.4, "glucose": 0.0555, "bun": 0.357}


def support2_cues(wording):
    """`wording` is the parsed calls/wording.json, which holds the words but not the factors."""
    words = wording["support2"]["cues"]
    units = {
        key: {"unit": unit, "factor": FACTORS[key], "offset": 32 if key == "temp" else 0}
        for key, unit in words["unit_rescale"]["units"].items()
    }
    settings = {"field_order": {}, "precision_inflation": {}, **words}
    settings["unit_rescale"] = {"units": units}
    return {name: {"name": name, **rest} for name, rest in settings.items()}
