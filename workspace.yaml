load_from:
  - python_module:
      module_name: graphlemon_dagster.definitions
      location_name: graphlemon
