"""Making the API server refuse a scheduler's writes."""

from dra_conformance.testing import ApiError, kinds

REFUSAL = "refused on purpose"


def refuse_bindings(scenario, pod):
    """Of the pod with this name, until the returned object is deleted."""
    pods, binding = scenario.api(kinds.POD), {"metadata": {"name": pod}, "target": {"name": scenario.node}}
    rule = {"apiGroups": [""], "operations": ["CREATE"], "resources": ["pods/binding"]}
    return _refuse(
        scenario, rule, pod, lambda: pods.client.request("POST", pods.path(pod, "binding"), binding)
    )


def refuse_status_updates(scenario, claim):
    """Until the returned object is deleted."""
    rule = {
        "apiGroups": [kinds.CLAIM.group],
        "operations": ["UPDATE"],
        "resources": ["resourceclaims/status"],
    }
    return _refuse(scenario, rule, claim.name, lambda: claim.patch({"status": {}}, "status"))


def _refuse(scenario, rule, name, attempt):
    def named(spec):
        return {"metadata": {"name": scenario.name}, "spec": spec}

    def in_force():
        try:
            attempt()
        except ApiError as error:
            return REFUSAL in error.message

    own = {"matchLabels": {"kubernetes.io/metadata.name": scenario.namespace}}
    policy = {
        "matchConstraints": {"resourceRules": [rule | {"apiVersions": ["*"]}], "namespaceSelector": own},
        "validations": [{"expression": f"object.metadata.name != '{name}'", "message": REFUSAL}],
    }
    scenario.create(kinds.ADMISSION_POLICY, named(policy))
    binding = scenario.create(
        kinds.ADMISSION_POLICY_BINDING, named({"policyName": scenario.name, "validationActions": ["Deny"]})
    )
    scenario.wait("the policy to be in force", in_force)
    return binding
