"""AVG code, MIDA, GAIN and the VAE."""
