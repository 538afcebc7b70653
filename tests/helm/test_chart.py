import re
import tomllib

import pytest
import yaml

from core.settings import Settings
from tests.support.kubernetes import CHART, EVERYTHING, ROOT, Refused, environment, pod

pytestmark = pytest.mark.slow


def test_the_chart_passes_lint(tools):
    tools.run("helm", "lint", "--strict", CHART, *tools.values(EVERYTHING))


def test_the_default_tag_is_the_servers_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == version


def test_every_setting_that_a_deployment_names_exists():
    files = [*CHART.rglob("*.*"), ROOT / "Dockerfile", ROOT / "compose.yaml", ROOT / "docs/kubernetes.md"]
    text = "\n".join(file.read_text() for file in [*files, ROOT / "tests/helm/everything.yaml"])
    named = {name.lower() for name in re.findall(r"QUADRANGLE_(\w+)", text)}
    assert "database_url" in named
    assert named - Settings.model_fields.keys() == set()


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"image": {"repository": ""}}, "repository"),
        ({"image": {"repository": "images.example.edu/quadrangle:1"}}, "repository"),
        ({"existingSecret": ""}, "existingSecret"),
        ({"publicUrl": "https://example.edu/kb"}, "publicUrl"),
        ({"replicas": 3}, "replicas"),
        ({"api": {"autoscaling": {"enable": True}}}, "enable"),
        ({"api": {"replicas": -1}}, "replicas"),
        ({"api": {"autoscaling": {"enabled": True, "minReplicas": 7}}}, "minReplicas"),
        ({"api": {"disruptionBudget": {"maxUnavailable": 0}}}, "maxUnavailable"),
        ({"worker": {"resources": {"limits": {"memory": "2GB"}}}}, "memory"),
        ({"settings": {"QUADRANGLE_SECRET_KEY": "in the open"}}, "QUADRANGLE_SECRET_KEY"),
        ({"settings": {"QUADRANGLE_RATE_LIMIT": False}}, "QUADRANGLE_RATE_LIMIT"),
        ({"settings": {"QUADRANGLE_EMBEDDING_MODEL": "/models/minilm"}}, "needs qdrantUrl"),
        ({"ingress": {"enabled": True}}, "networkPolicy.apiFrom"),
        ({"monitoring": {"podMonitor": True}}, "networkPolicy.metricsFrom"),
    ],
)
def test_bad_values_are_refused_by_name(tools, values, complaint):
    with pytest.raises(Refused, match=complaint):
        tools.template(values)


def test_by_default_nobody_is_admitted_and_no_model_is_loaded(tools):
    objects = tools.render()
    for component, arguments in {"api": ["serve", "--no-worker"], "worker": ["worker"]}.items():
        deployment = objects[f"Deployment/{component}"]
        policy = objects[f"NetworkPolicy/{component}"]["spec"]
        assert pod(deployment)["containers"][0]["args"] == arguments
        assert pod(deployment)["enableServiceLinks"] is False
        assert environment(deployment)["QUADRANGLE_EMBEDDING_MODEL"] == "off"
        assert policy["podSelector"]["matchLabels"] == deployment["spec"]["template"]["metadata"]["labels"]
        assert policy["policyTypes"] == ["Ingress", "Egress"]
        assert "ingress" not in policy
    assert objects["Service/api"]["spec"]["selector"] == objects["Deployment/api"]["spec"]["selector"]["matchLabels"]


def test_options_reach_their_objects(tools):
    objects = tools.render(EVERYTHING, {"persistence": {"existingClaim": "vaults"}})
    api = objects["Deployment/api"]
    peers = EVERYTHING["networkPolicy"]

    assert "replicas" not in api["spec"]
    assert objects["Deployment/worker"]["spec"]["replicas"] == 2
    assert "QUADRANGLE_EMBEDDING_MODEL" not in environment(api)
    assert environment(api)["QUADRANGLE_QDRANT_URL"] == EVERYTHING["qdrantUrl"]
    assert environment(api).items() >= EVERYTHING["settings"].items()
    for workload in api, objects["Job/migration"]:
        assert environment(workload)["QUADRANGLE_DATABASE_URL"]["secretKeyRef"] == {
            "name": "postgres-app",
            "key": "uri",
        }

    assert "PersistentVolumeClaim/data" not in objects
    assert pod(api)["volumes"][0]["persistentVolumeClaim"] == {"claimName": "vaults"}
    assert objects["Ingress/api"]["spec"]["tls"] == [{"hosts": ["kb.example.edu"], "secretName": "kb-tls"}]
    metrics = {"from": peers["metricsFrom"], "ports": [{"port": 9420}]}
    callers = {"from": peers["apiFrom"], "ports": [{"port": 8420}]}
    assert objects["NetworkPolicy/api"]["spec"]["ingress"] == [callers, metrics]
    assert objects["NetworkPolicy/worker"]["spec"]["ingress"] == [metrics]


def test_the_revocation_log_can_have_a_volume_of_its_own(tools):
    objects = tools.render({"persistence": {"revocationClaim": "log"}})
    for name in ("Deployment/api", "Deployment/worker"):
        assert {"name": "revocations", "persistentVolumeClaim": {"claimName": "log"}} in pod(objects[name])["volumes"]
        assert {"name": "revocations", "mountPath": "/revocations"} in pod(objects[name])["containers"][0][
            "volumeMounts"
        ]
        assert environment(objects[name])["QUADRANGLE_REVOCATION_LOG"] == "/revocations/erasures.jsonl"
    assert "QUADRANGLE_REVOCATION_LOG" not in environment(tools.render()["Deployment/api"])
