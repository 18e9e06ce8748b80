{% set M = M | default(2 * N) %}
{% set a, b = [1, 2] -%}
{% assert M > 0, "M is " ~ M %}
{# a comment #}
{% raw %}# {{ not a tag {% endraw %}
levels:
{% for i in range(3) if i != 1 %}
- name: {{name}}{{ loop.index }}
  {% if loop.first %}
  size: inf
  {% elif i == 2 %}
  size: {{ M * b }}
  {% else %}
  size: {{ {'a': a} }}
  {% endif %}
{%- endfor %}
