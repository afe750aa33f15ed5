#!/bin/bash
# For a machine like Frontier: per node, 8 GPU dies and 56 usable cores, with Cray MPICH.
# NOT RUN there. Check the account, the modules and the paths against the site's own guide.
#
#     sbatch frontier.sbatch DATA TARGET RUN
#
# A job that reaches its time limit saves; submit the same line again to continue.
#SBATCH --account=YOUR_PROJECT
#SBATCH --job-name=pyhybrid
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=8
#SBATCH --cpus-per-task=7
#SBATCH --gpus-per-node=8
#SBATCH --time=02:00:00
#SBATCH --signal=TERM@120
set -euo pipefail
data=$1 target=$2 run=$3

module load PrgEnv-gnu cray-mpich rocm
# With a ROCm torch, pyhybrid without its `mpi` extra, and an mpi4py built against Cray MPICH.
source "$HOME/pyhybrid-env/bin/activate"

export XDG_CACHE_HOME=$PWD/cache  # Like the run folder, it must be on the parallel file system.
export NCCL_SOCKET_IFNAME=hsn0 GLOO_SOCKET_IFNAME=hsn0

srun --cpus-per-task=7 python -m pyhybrid.train --data "$data" --target "$target" \
    --batch-size 4096 --out "$run" --resume
