from bakeoff.publish.licences import hub_licence


def test_a_licence_is_held_to_the_hubs_list(study):
    assert hub_licence("CC-BY-4.0") == "cc-by-4.0"
    said = study.set(publish={"license": "Apache 2"}).bakeoff("check", succeeds=False)
    assert said.startswith("config.yaml: publish.license:")
    assert said.endswith('did you mean "apache-2.0"?')
