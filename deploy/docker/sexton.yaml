# docker-compose.yml mounts this folder as /etc/sexton, and passes in the variables named here.
listen: 0.0.0.0:8470
redis: redis://redis:6379
adminToken: ${SEXTON_TOKEN}
# domain: example.test

# Plans are shown and nothing is changed. Turning this off replays nothing.
dryRun: true

sources:
  ops:
    type: generic
    token: ${OPS_TOKEN}

# In a container, 127.0.0.1 is the container itself.
systems:
  # bind:
  #   type: rfc2136
  #   server: ns1.example.test
  #   tsig: {name: sexton, secret: "${TSIG_SECRET}"}
  # salt:
  #   type: salt
  #   url: https://salt.example.test:8000
  #   username: sexton
  #   password: ${SALT_PASSWORD}
  #   ca: ./salt-ca.pem

handlers:
  # dns:
  #   type: dns
  #   system: bind
  #   zones: [example.test, 2.0.192.in-addr.arpa]
  # cache:
  #   type: salt-cache
  #   system: salt
