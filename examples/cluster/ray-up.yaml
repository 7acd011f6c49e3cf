# Machines of your own, reached by SSH. Put in their addresses and your image, then:
#   ray up ray-up.yaml --disable-usage-stats    # gives the cluster the token in ~/.ray/auth_token
#   ray dashboard ray-up.yaml                   # forwards the API server to 127.0.0.1:8265
#   fastcrawl submit --address 127.0.0.1:8265 -- --seeds seeds.txt --job /jobs/first
cluster_name: fastcrawl
provider:
  type: local
  head_ip: 192.0.2.10
  worker_ips: [192.0.2.11, 192.0.2.12]
auth:
  ssh_user: crawler
min_workers: 2
max_workers: 2
docker:
  image: registry.example/fastcrawl:latest
  container_name: fastcrawl
  head_run_options: ["--volume=/srv/jobs:/jobs"]
# The head has no CPUs to give, so it keeps its cores for the Scheduler and the Store.
head_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --head --port=6379 --num-cpus=0 --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379
