"""deploy/ray-cluster.yaml, against what Ray's launcher makes of it."""

import json
import re
import shlex
from fnmatch import fnmatchcase
from pathlib import Path

import ray
import yaml
from ray.autoscaler._private.docker import docker_start_cmds
from ray.autoscaler.tags import TAG_RAY_CLUSTER_NAME
from support import ROOT

CONFIG = yaml.safe_load((ROOT / "deploy" / "ray-cluster.yaml").read_text())
NODES = {name: kind["node_config"] for name, kind in CONFIG["available_node_types"].items()}


def head_statements():
    return json.loads((ROOT / "deploy" / "ray-head-policy.json").read_text())["Statement"]


def head_may(action, resource="*"):
    return any(
        action in ([rule["Action"]] if isinstance(rule["Action"], str) else rule["Action"])
        and fnmatchcase(resource, rule["Resource"])
        for rule in head_statements()
    )


def test_a_workers_container_asks_for_the_gpus_and_the_image_does_not():
    docker = CONFIG["docker"]
    options = docker["run_options"] + docker.get("worker_run_options", [])
    command = shlex.split(
        docker_start_cmds("ubuntu", docker["image"], {}, "name", options, "c", "/root", "docker")
    )
    assert command[command.index("NVIDIA_VISIBLE_DEVICES=all") - 1] == "--env"
    assert "NVIDIA_VISIBLE_DEVICES" not in (ROOT / "deploy" / "train-cuda.Dockerfile").read_text()


def test_no_node_is_left_to_rays_ubuntu_18_image():
    for node in NODES.values():
        parameter = node.get("ImageId", "").removeprefix("resolve:ssm:")
        assert re.search(r"nvidia-driver-gpu-ubuntu-2\d", parameter)
        assert head_may("ssm:GetParameters", f"arn:aws:ssm:us-east-1::parameter{parameter}")


def test_the_head_may_make_every_call_of_rays_autoscaler():
    source = (Path(ray.__file__).parent / "autoscaler/_private/aws/node_provider.py").read_text()
    calls = set(re.findall(r"\bec2\w*\.(?:meta\.client\.)?(\w+_\w+|instances)\b", source))
    calls -= {"describe_images"}  # made only with CloudWatch's agent
    assert "cloudwatch" not in CONFIG["provider"] and len(calls) >= 7
    renamed = {"instances": "describe_instances", "create_instances": "run_instances"}
    for call in calls:
        assert head_may(f"ec2:{renamed.get(call, call).title().replace('_', '')}"), call
    own_nodes = {f"aws:ResourceTag/{TAG_RAY_CLUSTER_NAME}": CONFIG["cluster_name"]}
    [stopping] = [rule for rule in head_statements() if "ec2:StopInstances" in rule["Action"]]
    assert stopping["Condition"] == {"StringEquals": own_nodes}


def test_the_head_may_give_workers_their_role_but_not_its_own():
    for name, node in NODES.items():
        role = f"arn:aws:iam::123456789012:role/{node['IamInstanceProfile']['Name']}"
        assert head_may("iam:PassRole", role) == (name != CONFIG["head_node_type"])
