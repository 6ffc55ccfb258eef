name: gdl-jax
display_name: gdl-jax
contributions:
  commands:
    - id: gdl-jax.denoise
      title: Denoise
      python_name: gdl_jax.plugin.widget:DenoiseWidget
  widgets:
    - command: gdl-jax.denoise
      display_name: Denoise
