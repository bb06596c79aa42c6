import json

from tests.support.samples import ROOT


def test_neither_browser_can_be_given_another_proxy():
    firefox = json.loads((ROOT / "deploy" / "firefox-policies.json").read_text())["policies"]
    chromium = json.loads((ROOT / "deploy" / "chromium-policy.json").read_text())
    assert firefox["Proxy"]["Locked"] and firefox["IPProtectionAvailable"] is False
    assert all("proxy" in policy["ExtensionSettings"]["*"]["blocked_permissions"] for policy in (firefox, chromium))
