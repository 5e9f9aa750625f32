"""What a DRA driver owes the kubelet and the API. Only `check-driver` runs these."""
