"""Translation between the providers' wire protocols and the store's requests and replies."""
