{#- Forwards one event to sexton, signed. The URL and the secret come from `sexton` in the master's config. #}
{%- set sexton = opts['sexton'] %}
{%- set body = {'tag': tag, 'data': data} | tojson %}
forward_to_sexton:
  runner.http.query:
    - args:
      - url: {{ sexton['url'] | tojson }}
      - method: POST
      - header_dict:
          Content-Type: application/json
          X-Signature: sha256={{ body | hmac_compute(sexton['secret'] | string | trim) }}
      {#- Encoded twice, so that YAML hands on the very text that was signed. #}
      - data: {{ body | tojson }}
      - status: True
