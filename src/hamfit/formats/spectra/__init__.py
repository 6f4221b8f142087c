"""From recordings and tables to one spectrum for each site."""
