# Each service is for another machine, so name the one you want. docs/deploy.md has the commands.
name: emberhawk

services:
  demo:
    profiles: [demo]
    build: &cpu
      context: ..
      dockerfile: docker/Dockerfile.cpu
    network_mode: none

  ground:
    profiles: [ground]
    build: *cpu
    command: [ground, "udpin:127.0.0.1:14445"]
    network_mode: host  # the page stays on the host's 127.0.0.1:8080
    volumes:
      - ground:/home/emberhawk
    init: true

  train:
    profiles: [train]
    build:
      context: ..
      dockerfile: docker/Dockerfile.train
    user: "${EMBERHAWK_USER:-1000:1000}"
    volumes:
      - {type: bind, source: "${EMBERHAWK_WORK:-..}", target: /work}
      - {type: bind, source: "${EMBERHAWK_DATA:-../data}", target: /data, read_only: true}
    shm_size: 4gb  # the data loader's workers pass batches through it
    init: true
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu]}

  aircraft:
    profiles: [aircraft]
    build:
      context: ..
      dockerfile: docker/Dockerfile.jetson
    runtime: nvidia
    network_mode: host
    restart: unless-stopped
    init: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    group_add: ["${RENDER_GID:-104}"]  # the host's render group, which CUDA needs
    devices: ["${EMBERHAWK_PORT:-/dev/ttyTHS1}"]
    device_cgroup_rules: ["c 81:* rw"]  # every V4L2 camera, also one that appears later
    volumes:
      - /dev:/dev
      - /tmp:/tmp  # not just argus_socket, which the CSI daemon makes anew at each start
      - /etc/emberhawk:/etc/emberhawk:ro
      - state:/var/lib/emberhawk
    logging:
      driver: journald

volumes:
  ground:
  state:
